import json

import pandas as pd
import pytest

DUEL = ["community", "bandit", "--viewers", 20, "--contributors", 2, "--mechanism", "ucb"]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_bandit_gives_the_worked_equilibrium(cli, tmp_path):
    result = cli(*DUEL, "--qualities", "0,0.3,0.6,0.9", "--cost", "11,0,8", "--out", tmp_path)
    found = summary(tmp_path)
    figures = [found[name] for name in ("participation", "regret", "gap", "gap_error")]
    assert figures == pytest.approx([0.686563, 8.845509, 0, 0], abs=1e-6)
    assert found["distribution"] == pytest.approx([0, 0.3452, 0.6548, 0], abs=1e-4)
    assert "68.7%" in result.out
    assert (tmp_path / "report.html").read_text().count("data:image/svg") == 2


def test_a_search_that_did_not_converge_says_so_first_with_its_gap(cli, tmp_path):
    result = cli(
        *DUEL, "--cost", "11,0,8", "--samples", 200, "--tolerance", 1e-4, "--no-report", "--out", tmp_path
    )
    found = summary(tmp_path)
    assert found["converged"] is False
    assert result.out.split()[:3] == ["No", "equilibrium", "found:"]
    assert f"gain {round(found['gap'], 4):.3g} ± " in " ".join(result.out.split())


def test_bandit_takes_kinds_and_a_subset_and_gives_one_result_on_any_threads(cli, tmp_path):
    options = ["--viewers", 100, "--contributors", 20, "--explored", 4, "--samples", 400, "--no-report"]
    options += ["--cost", "1,0,4,0.2", "--cost", "2,0,40,0.8"]
    for threads in 1, 3:
        cli("community", "bandit", *options, "--threads", threads, "--out", tmp_path / str(threads))
    found = summary(tmp_path / "1")
    assert found == summary(tmp_path / "3")
    assert (found["explored"], [cost["share"] for cost in found["costs"]]) == (4, [0.2, 0.8])
    assert found["strategies"][0]["qualities"][-1] == 1 > found["strategies"][1]["qualities"][-1]


def test_badges_gives_the_worked_equilibria(cli, tmp_path):
    result = cli("community", "badges", "--threshold", 0, "--number", 0.1, "--share", 0.1, "--out", tmp_path)
    designs = pd.read_csv(tmp_path / "designs.csv")
    assert list(designs["entrants"]) == pytest.approx([0.3234, 0.1374, 0], abs=1e-4)
    assert list(designs["effort"]) == pytest.approx([0.1659, 0.0747, 0], abs=1e-4)
    assert "\n0% of users take part" in result.out
    assert (tmp_path / "report.html").read_text().count("data:image/svg") == 2


def test_badges_reads_abilities_and_compares_showing_with_hiding(cli, tmp_path):
    (tmp_path / "users.csv").write_text("User;Ability\na;-1\nb;0\nc;0\nd;1\n")
    options = ["--ability", tmp_path / "users.csv", "--crowding", 1, "--number", 0.95, "--no-report"]
    result = cli("community", "badges", *options, "--out", tmp_path)
    found = summary(tmp_path)
    assert found["users"]["ability"] == pytest.approx({"mean": 0, "spread": 0.5**0.5})
    assert found["designs"][1]["effort"] is None
    assert "No equilibrium exists" in " ".join(result.out.split())
    assert [row["count"] for row in found["information"]] == ["shown", "hidden"] * 3


def test_a_ranker_lasts_from_one_command_to_the_next(cli, tmp_path):
    state = tmp_path / "site.sqlite"

    def rank(command, *rest):
        return cli("community", "rank", command, state, *rest)

    assert "holds no ranker" in rank("next").err
    rank("open", "007", "--viewers", 100, "--slots", 2)
    rank("add", "a b")
    assert sorted(rank("next").out.splitlines()) == ["007", "a b"]
    rank("vote", "a b", "up")
    assert "already" in rank("open", "--viewers", 5).err
    assert rank("next").out.splitlines() == ["a b", "007"]
    assert rank("status").out.splitlines()[2].split() == ["a", "b", "2", "1", "yes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bandit --viewers 0 --contributors 2 --cost 1,0,8", "viewers"),
        ("bandit --viewers 20 --contributors 2 --cost 1,8", "C0,C1,C2"),
        ("bandit --viewers 20 --contributors 2 --cost 1,0,nan", "finite"),
        ("bandit --viewers 20 --contributors 2 --cost 5,-3,0", "fall"),
        ("bandit --viewers 20 --contributors 2 --cost 1,0,8 --qualities 0,30", "from 0 to 1"),
        ("bandit --viewers 20 --contributors 2 --cost 1,0,8 --mechanism ucb --explored 2", "only ucb-mod"),
        ("bandit --viewers 1000000 --contributors 9999 --cost 1,0,8 --mechanism thompson", "too long"),
        ("badges --share 10", "between 0 and 1"),
        ("badges --outside 2", "draws nobody"),
        ("badges --ability normal:0,0", "standard deviation"),
        ("badges --ability cauchy:0,1", "normal:MEAN,SD"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, arguments, cause):
    result = cli("community", *arguments.split(), "--out", tmp_path / "out")
    assert result.status == 1
    assert cause in result.err
    assert result.err.count("\n") == 1
    assert not (tmp_path / "out").exists()
