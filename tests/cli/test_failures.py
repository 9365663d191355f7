"""Commands that meet another's files, a mixed folder, a full disk, a narrow code page or too little memory."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import bayescrowd as bc
from bayescrowd.cli import run
from tests.crowds import coin, frame, simulate


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    home = tmp_path_factory.mktemp("analysed")
    for seed, name in enumerate(["first", "second"]):
        frame(simulate([coin(0.85)] * 8, 60, 4, seed=seed).log).to_csv(home / f"{name}.csv", index=False)
        assert run(["analyze", str(home / f"{name}.csv"), "--budget", "10", "--out", str(home / name)]) == 0
    return home


@pytest.fixture(autouse=True)
def _home(analysed, project, tmp_path, monkeypatch):
    shutil.copytree(analysed, tmp_path, dirs_exist_ok=True)
    shutil.copytree(project / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def apart(line, setup="pass", **environment):
    code = f"from bayescrowd.cli import main; {setup}; main()"
    return subprocess.run(
        [sys.executable, "-c", code, *line.split()], env=os.environ | environment, capture_output=True
    )


MARKET = "market open m --loss squared --range 1,5 --start data/market/start.csv"


@pytest.mark.parametrize(
    "lines",
    [
        ["bonus owed data/sample_sequences.csv --amount 0.05 --out first/payouts.csv"],
        [
            MARKET,
            "market trade m data/market/proposal.csv --trader a",
            "market close m --out first/payouts.csv",
        ],
        [MARKET, "market status m --no-report --out first"],
        ["reward first --budget 3 --no-report --out first"],
        ["reward audit first --no-report --out first"],
        ["compare first.csv --model spammer --model confusion --no-report --out first"],
        ["community badges --out first"],
    ],
    ids=lambda lines: " ".join(lines[-1].split()[:2]),
)
def test_no_command_loses_a_part_of_an_analysis(cli, lines):
    before = contents("first")
    assert [cli(*line.split()).status for line in lines] == [0] * len(lines)
    assert before < contents("first")
    assert len(bc.load("first").labels) == 60


def test_a_markets_refunds_do_not_replace_its_payouts(cli):
    def market(line):
        assert cli("market", *line.split()).status == 0

    cli(*MARKET.split())
    market("trade m data/market/proposal.csv --trader a")
    market("settle m data/market/test.csv --no-report --out paid/payouts.csv")
    before = contents("paid")
    market("trade m data/market/belief.csv --trader b")
    market("close m --out paid/payouts.csv")
    assert before < contents("paid")


def test_a_command_replaces_its_own_output_and_keeps_an_edited_table(cli):
    corrected = Path("first/labels.csv").read_text().replace("c0", "c1").replace("p_c1", "p_c0", 1)
    Path("first/labels.csv").write_text(corrected)
    Path("first/workers.csv").unlink()
    assert len(bc.load("first").labels) == 60
    assert cli("analyze", "second.csv", "--budget", 10, "--no-report", "--out", "first").status == 0
    assert [path.read_text() for path in Path("first").rglob("*.old-*")] == [corrected]


def test_a_folder_without_a_record_is_reused(cli, project):
    old = shutil.copytree(project / "tests" / "stored" / "format1" / "fit", Path("old"))
    labels = (old / "labels.csv").read_text()
    assert cli("fit", "first.csv", "--no-report", "--out", old).status == 0
    assert len(bc.load(old).labels) == 60 and (old / "labels.old-1.csv").read_text() == labels
    assert sorted(path.name for path in old.rglob("*.old-*")) == ["labels.old-1.csv", "process.old-1.json"]


@pytest.mark.parametrize("name", ["labeller.nc", "posterior.nc", "log/votes.parquet"])
def test_no_reward_is_paid_from_the_parts_of_two_fits(cli, name):
    shutil.copy(Path("second", name), Path("first", name))
    refused = cli("reward", "first", "--budget", 3, "--out", "paid")
    assert refused.status == 1 and "again" in refused.err and not Path("paid").exists()


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("entry", ["workers", "classes"])
def test_a_stored_log_that_lost_a_name_is_refused(cli, entry, recorded):
    document = json.loads(Path("first/log/log.json").read_text())
    del document[entry][0]
    Path("first/log/log.json").write_text(json.dumps(document))
    if not recorded:
        Path("first/.bayescrowd.json").unlink()
    assert "damaged" in cli("reward", "first", "--budget", 3, "--out", "paid").err


@pytest.mark.parametrize(
    "line",
    [
        "fit first.csv --out first.csv/a",
        f"analyze first.csv --out {'n' * 300}",
        "read first.csv --out first",
        "label first first.csv --out labels.xlsx",
    ],
    ids=["under a file", "too long", "a folder", "no table"],
)
def test_an_unfit_out_is_refused_before_any_work(cli, line):
    refused = cli(*line.split())
    assert (refused.status, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert ".bayescrowd" not in refused.err


def test_a_failed_write_is_one_line_and_keeps_the_old_result():
    pytest.importorskip("resource")
    before = contents("first")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))"
    failed = apart("fit second.csv --no-report --out first", limit)
    assert failed.returncode == 1 and b"Traceback" not in failed.stderr
    assert re.fullmatch(rb"error: cannot write first/\w+\.nc: File too large", failed.stderr.splitlines()[-1])
    assert contents("first") == before


def test_a_narrow_code_page_stops_no_command(cli):
    pd.DataFrame({"task": "t", "worker": ["a", "b"], "label": ["猫", "狗"]}).to_csv("cjk.csv", index=False)
    cli(*MARKET.split())
    cli("community", "rank", "open", "r.sqlite", "猫", "--viewers", 9)
    for line, shown in [
        ("read cjk.csv --out 猫.csv", rb"\u732b"),
        ("market trade m data/market/proposal.csv --trader 猫", rb"\u732b"),
        ("community rank next r.sqlite", "猫".encode()),
    ]:
        ran = apart(line, PYTHONIOENCODING="cp1252")
        assert ran.returncode == 0 and shown in ran.stdout, ran.stderr


def test_running_out_of_memory_is_one_line(cli, monkeypatch):
    for reader in ("read_csv", "open_csv"):
        monkeypatch.setattr(f"pyarrow.csv.{reader}", lambda *_, **__: pa.allocate_buffer(2**60))
    failed = cli("read", "first.csv", "--out", "votes.csv")
    assert failed.status == 1 and failed.err.startswith("error: out of memory")


def test_a_printed_command_can_be_copied(cli):
    printed = cli("process", "search", "start", "my search").out.splitlines()[-1]
    assert printed == 'Next: bayescrowd process search ask "my search"'


def test_a_second_call_of_main_prints_each_notice_once(tmp_path):
    script = """
import contextlib, logging, sys
from bayescrowd.cli import main
sys.argv[1:] = ["--version"]
for _ in range(2):
    with contextlib.suppress(SystemExit):
        main()
logging.getLogger("bayescrowd.files").info("a notice")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stderr == "a notice\n"
