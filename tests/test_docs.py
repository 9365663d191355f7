"""The manual's examples run, and print what it shows.

With BAYESCROWD_RENEW set, the outputs and plots that it shows are written again.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

import pytest

from bayescrowd.cli import run

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
IMAGES = ROOT / "docs" / "images"
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
PAGES = [page for page in (README, *sorted(ROOT.glob("docs/**/*.md"))) if EXAMPLE.search(page.read_text())]
# One waits for a whole simulated batch, and the other compiles a PyMC model.
SLOW = {"label.md", "own-model.md"}
# Another machine's random draws may add or drop a sentence.
LEAST_LIKENESS = 0.75
LONGEST_TABLE = 12


def serve(arguments):
    """Until it is ready, or until its simulated workers are done."""
    last = "Done" if "--simulate" in arguments else "Ctrl-C"
    command = [sys.executable, "-m", "bayescrowd", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stdout:
                print(line, end="")
                if line.startswith(last):
                    return 0
        finally:
            server.terminate()
    return 1


def run_line(line):
    words = shlex.split(line, comments=True)
    if "bayescrowd" not in words:
        print(subprocess.check_output(line, shell=True, text=True), end="")
        return 0
    # What stands before the program's name only sets it up.
    arguments = words[words.index("bayescrowd") + 1 :]
    return serve(arguments) if arguments[0] == "serve" else run(arguments)


def wording(text):
    return tuple(re.sub(r"\S*\d\S*", "0", text).split())


def shortened(output):
    lines = []
    for _, alike in groupby(output.strip("\n").splitlines(), wording):
        rows = [row.rstrip() for row in alike]
        lines += [*rows[:3], "..."] if len(rows) > LONGEST_TABLE else rows
    return "\n".join(lines) + "\n"


def renew(page, outputs):
    text = page.read_text()
    for example, output in reversed(outputs):
        text = text[: example.start(3)] + output + text[example.end(3) :]
    page.write_text(text)
    for plot in Path("results").glob("*.png"):
        shutil.copy(plot, IMAGES)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.name in SLOW)) for page in PAGES],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run_and_print_what_is_shown(page, capsys, tmp_path, monkeypatch):
    for folder in ("data", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    outputs = []
    for example in EXAMPLE.finditer(page.read_text()):
        language, code, shown = example.groups()
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                assert run_line(line) == 0, line
        printed = shortened(capsys.readouterr().out)
        if shown is not None:
            outputs.append((example, printed))
    if os.environ.get("BAYESCROWD_RENEW"):
        renew(page, outputs)
        return
    for example, printed in outputs:
        likeness = SequenceMatcher(None, wording(example[3]), wording(printed), autojunk=False).ratio()
        assert likeness >= LEAST_LIKENESS, f"run this test with BAYESCROWD_RENEW=1. It now prints:\n{printed}"


@pytest.mark.parametrize("page", ["README.md", "data/README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_somewhere(page):
    """The site's strict build checks its own."""
    page = ROOT / page
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
