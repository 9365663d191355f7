"""What a report and the terminal say first."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.report import analysis, groups
from bayescrowd.report.page import Opening
from tests.crowds import coin, frame, simulate


@pytest.fixture(scope="module")
def votes():
    return frame(simulate([coin(0.9)] * 4 + [coin(0.5)], 120, 4).log)


def test_the_terminal_says_what_the_report_opens_with(cli, votes, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    votes.to_csv(tmp_path / "votes.csv", index=False)
    said = cli("fit", tmp_path / "votes.csv", "--engine", "map", "--out", tmp_path / "out").out
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    steps = re.findall("<li>(.*)</li>", page.split("<ol>")[1].split("</ol>")[0])
    steps = [html.unescape(re.sub("</?code[^>]*>", "`", step)) for step in steps]
    assert len(said.split("\n\n", 1)[1].splitlines()) <= 12
    assert all(step in " ".join(said.split()) for step in steps)
    assert "check.csv" in steps[0]
    for name in re.findall(r"`(\w+\.csv)`", " ".join(steps)):
        assert (tmp_path / "out" / name).exists()


def test_what_the_log_cannot_support_is_left_out_unless_it_was_asked_for(votes):
    parts = analysis.sections(bc.analyze(bc.fit(votes, engine="map"), value_high=0.2, bonus_cost=0.05))
    assert not [part for part in parts if "bonus" in part.title.lower()]
    assert "You get no bonus schedule" in " ".join(Opening.of(parts).warnings)
    (paper,) = (part for part in parts if part.title == "For a paper")
    assert "480 annotations of 120 tasks from 5 annotators" in paper.blocks[0].text
    assert "the model " not in paper.blocks[0].text


def test_luck_among_many_groups_seldom_passes_for_a_real_gap():
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(16, 1)
    margin = 1.645 * np.sqrt(2)

    def any_real(means):
        gap = means[first] - means[second]
        names = [f"{one} - {other}" for one, other in zip(first, second, strict=True)]
        rows = pd.DataFrame({"quantity": "difference", "group": names, "estimate": gap})
        own = pd.DataFrame({"quantity": "mean", "group": np.arange(16).astype(str), "estimate": means})
        table = pd.concat([own, rows], ignore_index=True)
        table = table.assign(low=table["estimate"] - margin, high=table["estimate"] + margin)
        return (groups.gaps(table)["real"] == groups.CLEAR).any()

    # At most one in ten, give or take three standard errors.
    assert np.mean([any_real(rng.standard_normal(16)) for _ in range(60)]) < 0.22
    assert any_real(rng.standard_normal(16) + 8 * (np.arange(16) == 3))
