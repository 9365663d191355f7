"""The report on whether judges can stand in for people, on what they favour, and on the labels to accept."""

import pandas as pd

from bayescrowd.estimates import Accepted, Estimates
from bayescrowd.inference.proxies.standing import CAN, CANNOT
from bayescrowd.messages.words import counted, listed, shorten
from bayescrowd.report.page import Block, Section, table

_AGREEMENT = {
    "judge": ("Judge", ""),
    "verdict": ("Verdict", ""),
    "agreement": ("Agrees", ".0%"),
    "people_agreement": ("A person", ".0%"),
    "tasks": ("Tasks", ","),
}


def sections(found: Estimates) -> list[Section]:
    parts = [_accepted(found.accepted)] if found.accepted else []
    if found.judges is None or not found.judges["tasks"].any():
        return parts
    words, blocks = _favoured(found)
    caption = (
        "How often each judge gives the same answer as a person, beside how often two people do. Without "
        "people's votes it is held to the gold. Intervals are in `judges.csv`."
    )
    sides = {"picks_left": ("Picks left", ".0%")} if "picks_left" in found.judges else {}
    agreement = table("Agreement with people", found.judges, _AGREEMENT | sides, caption, most=12)
    return [*parts, Section("Stand-ins", f"{_verdicts(found.judges)}{words}", [agreement, *blocks])]


def _verdicts(judges: pd.DataFrame) -> str:
    """The last row is the panel's, or that of the only judge."""
    row = judges.iloc[-1]
    who = "The panel of judges" if len(judges) > 1 else "The judge"
    if pd.isna(row.people_agreement):
        return f"{who} is not compared with a person, since that needs tasks which two people answered."
    figures = (
        f"It agrees with a person {row.agreement:.0%} of the time, and two people {row.people_agreement:.0%}."
    )
    if row.verdict in (CAN, CANNOT):
        words = f"{who} {'can' if row.verdict == CAN else 'cannot'} stand in for a person. {figures}"
    else:
        more = "some random tasks" if pd.isna(row.more_tasks) else f"about {row.more_tasks:,} more tasks"
        words = f"{who} may or may not stand in for a person: two people on {more} would tell. {figures}"
    able = judges["judge"][:-1][judges["verdict"] == CAN]
    return words + (f" Single judges that can: {listed(able.astype(str))}." if len(able) else "")


def _favoured(found: Estimates) -> tuple[str, list[Block]]:
    """The judges' figures beside the people's, for groups, or else for classes, boxes or items."""
    rows = found.judged.dropna(subset="judges")
    rows = rows[(rows["group"] != "") == (rows["group"] != "").any()]
    if len(rows) < 2:
        return "", []
    rows = rows.assign(
        name=(rows["class"] + " in " + rows["group"]).str.removeprefix(" in ").str.removesuffix(" in "),
        rank=rows["estimate"].rank(ascending=False, method="min").astype(int),
        judges_rank=rows["judges"].rank(ascending=False, method="min").astype(int),
    ).sort_values("rank")
    spec = ".3g" if "mean" in found.quantities else ".0%"
    truth = "Gold" if found.checked else "People"
    columns = {"name": ("", ""), "estimate": (truth, spec), "rank": ("Rank", ",")}
    columns |= {"judges": ("Judges", spec), "judges_rank": ("Their rank", ",")}
    blocks: list[Block] = [table(f"The judges beside {truth.lower()}", rows, columns, most=20)]
    row = rows.loc[(rows["judges"] - rows["high"]).idxmax()]
    if row.judges <= row.high:
        return "", blocks
    words = (
        f" The judges most favour {shorten(row['name'], 40)!r}: they give it {row.judges:{spec}}, against "
        f"{row.estimate:{spec}} ({row.low:{spec}} to {row.high:{spec}}) by {truth.lower()}. So do not "
        "report the judges' own figures."
    )
    return words, blocks


def _accepted(found: Accepted) -> Section:
    limit = f"{100 * found.max_error:g}%"
    basis = "the gold" if found.basis == "gold" else "people's votes"
    sample = f"{basis} on {counted(found.tested, 'task')}"
    if found.passed:
        decision = (
            f"Accept {found.passed:,} of the {counted(found.open, 'task')} whose answer is not known: see `accepted` "
            f"in `labels.csv`. By {sample}, we are 90% sure that at most {limit} of those are wrong."
        )
    else:
        decision = (
            f"Only labels whose answer is known are accepted: by {sample}, over {limit} of the surest others "
            "may be wrong."
        )
        if found.tested < found.least_sample:
            decision += f" Showing so few errors takes at least {counted(found.least_sample, 'task')}."
    return Section("Accepted labels", decision)
