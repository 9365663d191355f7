"""The report on an audit of the reward mechanisms."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart, legend
from bayescrowd.report.page import Block, Section, Text, table
from bayescrowd.rewards import Audit
from bayescrowd.rewards.auditing import MAX_FOR_CHEATING, MAX_FOR_PART_EFFORT, MIN_COVERED

_STRATEGIES = {
    "half-effort": ("Half effort", BLUE),
    "overuse-rare": ("Rare labels", "#8fbfe0"),
    "random": ("Random", ORANGE),
    "commonest": ("Usual label", RED),
    "frequency": ("By class shares", PURPLE),
    "swap": ("Swaps", GREEN),
    "controls-only": ("Controls only", GREY),
    "copies": ("Copies", "#000000"),
}


def sections(audit: Audit) -> list[Section]:
    decision = (
        f"On this log, cheating earns little under these ways of scoring workers: `{'`, `'.join(audit.safe)}`."
        if audit.safe
        else "No mechanism is safe for this log. Luck counts for less with more votes a worker and a task."
    )
    names = audit.verdicts["mechanism"]
    tried = audit.verdicts["mechanism"].isin(audit.table["mechanism"])
    for words, which in ("Not safe", tried & ~audit.verdicts["safe"]), ("Not usable here", ~tried):
        if audit.safe and which.any():
            decision += f" {words}: `{'`, `'.join(names[which])}`."
    verdict = audit.verdicts["safe"].map({True: "Safe: ", False: "Not safe: "}).where(tried, "Not usable: ")
    verdict += audit.verdicts["why"]
    blocks: list[Block] = [
        Text(
            "We replaced each worker's answers in turn by a way of saving effort, left everyone else's alone, and "
            f"worked out her pay. A mechanism is safe if each way of cheating gets at most {MAX_FOR_CHEATING:.0%} of "
            f"honest pay, spoiling part of real work at most {MAX_FOR_PART_EFFORT:.0%}, and the workers behind "
            f"{MIN_COVERED:.0%} of the honest votes get something. For copies we added two accounts that "
            "share their guesses. A whole crowd that copies one source is not covered."
        ),
        table(
            "Verdicts",
            audit.verdicts.assign(verdict=verdict),
            {"mechanism": ("Mechanism", ""), "verdict": ("Verdict", "")},
        ),
    ]
    if len(audit.table):
        pay = audit.table.pivot_table("pay", "mechanism", "strategy", sort=False)
        pay = pay.loc[pay.max(axis=1).sort_values().index]
        columns = {"mechanism": ("Mechanism", "")} | {
            name: (words, ".0%") for name, (words, _) in _STRATEGIES.items() if name in pay
        }
        caption = (
            "Pay as a share of what the same workers get for their real answers. Shorter is better, and only "
            "the two blue bars may pass the dotted line."
        )
        blocks.append(chart("What cheating would pay", caption, partial(_draw, pay), 1.8 + 0.75 * len(pay)))
        blocks.append(table("The same, in numbers", pay.reset_index(), columns))
    steps = [
        f"Pay by `--mechanism {name}`{', which is the default' * (name == 'posterior')}."
        for name in audit.safe[:1]
    ]
    return [Section("Audit", decision, blocks, steps=steps or ["Pay everyone the same for each vote."])]


def _draw(pay: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(pay))
    for number, (name, (words, colour)) in enumerate(_STRATEGIES.items()):
        if name in pay:
            axes.barh(places + (number - 3.5) * 0.11, 100 * pay[name], 0.1, color=colour, label=words)
    axes.axvline(100 * MAX_FOR_CHEATING, color=GREY, ls=":")
    axes.set_yticks(places, pay.index)
    axes.set(xlabel="Share of honest pay (%)", xlim=(0, max(100, 100 * pay.max(axis=None))))
    axes.invert_yaxis()
    legend(figure)
