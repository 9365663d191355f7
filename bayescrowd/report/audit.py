"""The report on an audit of the reward mechanisms."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart
from bayescrowd.report.page import Block, Section, Text, table
from bayescrowd.rewards import Audit
from bayescrowd.rewards.auditing import LEAST_COVERED, MOST_FOR_CHEATING, MOST_FOR_HALF_EFFORT

_STRATEGIES = {
    "half-effort": ("Half effort", BLUE),
    "random": ("At random", ORANGE),
    "commonest": ("Commonest label", RED),
    "frequency": ("By class frequency", PURPLE),
    "swap": ("Labels swapped", GREEN),
    "controls-only": ("Controls only", GREY),
}


def sections(audit: Audit) -> list[Section]:
    decision = (
        f"Safe for this log: {', '.join(f'`{name}`' for name in audit.safe)}."
        if audit.safe
        else "No mechanism is safe for this log. Luck counts for less with more votes a worker and a task."
    )
    names, tried = audit.verdicts["mechanism"], audit.verdicts["mechanism"].isin(audit.table["mechanism"])
    for words, which in ("Not safe", tried & ~audit.verdicts["safe"]), ("Not usable here", ~tried):
        if audit.safe and which.any():
            decision += f" {words}: `{'`, `'.join(names[which])}`."
    verdict = audit.verdicts["safe"].map({True: "Safe: ", False: "Not safe: "}).where(tried, "Not usable: ")
    verdict += audit.verdicts["why"]
    blocks: list[Block] = [
        Text(
            "We replaced each worker's answers in turn by a way of saving effort, left everyone else's alone, and "
            f"worked out her pay. A mechanism is safe if each way of cheating gets at most {MOST_FOR_CHEATING:.0%} of "
            f"honest pay, half effort at most {MOST_FOR_HALF_EFFORT:.0%}, and the workers behind "
            f"{LEAST_COVERED:.0%} of the honest votes get something. Workers who collude, or who all copy one "
            "source, are not covered."
        ),
        table(
            "Verdicts",
            audit.verdicts.assign(verdict=verdict),
            {"mechanism": ("Mechanism", ""), "verdict": ("Verdict", "")},
        ),
    ]
    if len(audit.table):
        pay = audit.table.pivot_table("pay", "mechanism", "strategy", sort=False)
        columns = {"mechanism": ("Mechanism", "")} | {
            name: (words, ".0%") for name, (words, _) in _STRATEGIES.items() if name in pay
        }
        caption = (
            "Pay as a share of what the same workers get for their real answers. Shorter is better, and only "
            "half effort may pass the dotted line."
        )
        blocks.append(chart("What cheating would pay", caption, partial(_draw, pay), 1.4 + 0.6 * len(pay)))
        blocks.append(table("The same, in numbers", pay.reset_index(), columns))
    return [Section("Audit", decision, blocks)]


def _draw(pay: pd.DataFrame, figure: Any) -> None:
    axes, places = figure.subplots(), np.arange(len(pay))
    for number, (name, (words, colour)) in enumerate(_STRATEGIES.items()):
        if name in pay:
            axes.barh(places + (number - 2.2) * 0.14, 100 * pay[name], 0.13, color=colour, label=words)
    axes.axvline(100 * MOST_FOR_CHEATING, color=GREY, ls=":")
    axes.set_yticks(places, pay.index)
    axes.set(xlabel="Share of honest pay (%)", xlim=(0, max(100, 100 * pay.max(axis=None))))
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3)
