"""The report on whether judges can stand in for people, on what they favour, and on the labels to accept."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.estimates import Accepted, Estimates
from bayescrowd.inference.proxies.standing import CAN, CANNOT
from bayescrowd.messages.words import counted, listed, shorten
from bayescrowd.report.page import Block, Figure, Section, table
from bayescrowd.report.shares import unmirrored

TITLE = "Can judges stand in for people?"
_AGREEMENT = {
    "judge": ("Judge", ""),
    "verdict": ("Verdict", ""),
    "agreement": ("Agrees with a person", ".0%"),
    "people_agreement": ("Two people agree", ".0%"),
    "tasks": ("Tasks", ","),
}


def sections(found: Estimates) -> list[Section]:
    parts = [_accepted(found.accepted)] if found.accepted else []
    if found.judges is None or not found.judges["tasks"].any():
        return parts
    words, blocks = _favoured(found)
    caption = (
        "How often each judge gives the same answer as a person, beside how often two people do. Where no people "
        "voted, it is compared with the known answers. The ranges are in `judges.csv`."
    )
    sides = {"picks_left": ("Picks left", ".0%")} if "picks_left" in found.judges else {}
    agreement = table("Agreement with people", found.judges, _AGREEMENT | sides, caption, most=12)
    verdict = _verdict(found.judges)
    return [*parts, replace(verdict, decision=verdict.decision + words, blocks=[agreement, *blocks])]


def _verdict(judges: pd.DataFrame) -> Section:
    """The last row is the panel's, or that of the only judge."""
    row = judges.iloc[-1]
    who = "the judges together" if len(judges) > 1 else "the judge"
    if pd.isna(row.people_agreement):
        return Section(
            TITLE,
            f"That is not known. To compare {who} with a person, we need tasks that two people answered.",
            steps=[
                "To learn whether judges can stand in for people, have two people answer some random tasks."
            ],
        )
    more = (
        "some more random tasks" if pd.isna(row.more_tasks) else f"about {row.more_tasks:,} more random tasks"
    )
    answer, can, step = {
        CAN: (
            "Yes",
            "can",
            f"Let {who} label tasks like these in place of one person. `judges.csv` rates each.",
        ),
        CANNOT: ("No", "cannot", "Keep people on a random sample of the tasks, to correct the judges."),
    }.get(
        row.verdict,
        (
            "Not known",
            "may or may not",
            f"To learn whether {who} can stand in, have two people answer {more}.",
        ),
    )
    figures = (
        f"agreement with a person is {row.agreement:.0%}, and between two people {row.people_agreement:.0%}"
    )
    able = judges["judge"][:-1][judges["verdict"] == CAN]
    single = f" Single judges that can: {listed(able.astype(str))}." * bool(len(able))
    claim = f"{who} {can} stand in for a person"
    return Section(
        TITLE,
        f"{answer}: {claim}. The {figures}.{single}",
        figures=[
            Figure(f"{row.agreement:.0%}", f"is how often {who} and a person agree", _against(row, can))
        ],
        steps=[step],
    )


def _against(row: Any, can: str) -> str:
    return f"two people: {row.people_agreement:.0%}, so judges {can} stand in"


def _favoured(found: Estimates) -> tuple[str, list[Block]]:
    """The judges' figures beside the people's, for groups, or else for classes, boxes or items."""
    rows = unmirrored(found.judged.dropna(subset="judges"), found)
    rows = rows[(rows["group"] != "") == (rows["group"] != "").any()]
    if len(rows) < 2:
        return "", []
    rows = rows.assign(
        name=(rows["group"] + ": " + rows["class"]).str.removeprefix(": ").str.removesuffix(": "),
        rank=rows["estimate"].rank(ascending=False, method="min").astype(int),
        judges_rank=rows["judges"].rank(ascending=False, method="min").astype(int),
    ).sort_values("rank")
    spec = ".3g" if "mean" in found.quantities else ".0%"
    truth = "the check" if found.checked else "people"
    columns = {"name": ("Name", ""), "estimate": ("Corrected", spec), "rank": ("Rank", ",")}
    columns |= {"judges": ("Judges", spec), "judges_rank": ("Their rank", ",")}
    blocks: list[Block] = [
        table(f"What the judges say, before and after correction by {truth}", rows, columns, most=20)
    ]
    row = rows.loc[(rows["judges"] - rows["high"]).idxmax()]
    if row.judges <= row.high:
        return "", blocks
    words = (
        f" The judges are most generous to {shorten(row['group'] or row['class'], 40)!r}. They give it "
        f"{row.judges:{spec}}, and corrected by {truth} that is {row.estimate:{spec}} ({row.low:{spec}} to "
        f"{row.high:{spec}}). So quote the corrected figures of this report, and not the judges' own."
    )
    return words, blocks


def _accepted(found: Accepted) -> Section:
    title = "Labels to accept"
    limit = f"{100 * found.max_error:g}%"
    basis = "the known answers to" if found.basis == "gold" else "people's votes on"
    sample = f"{basis} {counted(found.tested, 'task')}"
    figure = Figure(
        f"{found.passed:,} of {found.open:,}",
        "labels that no person has settled can be accepted",
        f"with at most {limit} wrong",
    )
    if found.passed:
        decision = (
            f"You can accept {found.passed:,} of the {counted(found.open, 'task')} whose answer is not known. From "
            f"{sample}, we are 90% sure that at most {limit} of those labels are wrong."
        )
        step = "Keep the rows of `labels.csv` that are marked `accepted`, and send the rest to people."
        return Section(title, decision, figures=[figure], steps=[step])
    decision = (
        f"Accept only the labels whose answer is known. From {sample}, even the surest of the others may be over "
        f"{limit} wrong."
    )
    step = f"To accept labels with at most {limit} wrong, have at least {found.least_sample:,} random tasks checked."
    if found.tested >= found.least_sample:
        step = f"No label can be accepted with at most {limit} wrong. Raise `--max-error`, or use people for all tasks."
    return Section(title, decision, figures=[figure], steps=[step])
