"""The report on a roster."""

from bayescrowd.report.page import Block, Figure, Section, Text, table
from bayescrowd.rewards import Roster

_COLUMNS = {"worker": ("Worker", ""), "votes": ("Votes", ","), "skill": ("Skill", "z.2f")}
_TABLES = {
    "review": ("To look at yourself", {"flag": ("Mark", ""), "copies": ("Same answers as", "")}),
    "block": ("To block", {"flag": ("Mark", "")}),
    "invite": ("To invite", {}),
}
_FIGURES = {
    "invite": "to invite again",
    "block": "to block",
    "review": "to look into yourself",
    "keep": "to keep, whose work is neither clearly good nor clearly poor",
}
_STEPS = {
    "review": "Look into the workers marked `review` in `roster.csv`, which gives the reasons.",
    "block": "Paste `block.txt` into your platform's block list.",
    "invite": "Paste `invite.txt` into the allow list of your next batch.",
}


def sections(roster: Roster) -> list[Section]:
    counts = roster.summary()
    rows = roster.table.sort_values("votes", ascending=False, kind="stable")
    invite, block = (
        f"the {counts[name]:,} in `{name}.txt`" if counts[name] else "nobody" for name in ("invite", "block")
    )
    decision = f"Invite {invite}, and block {block}."
    if counts["review"]:
        decision += f" Look at {counts['review']:,} yourself."
    if counts["keep"]:
        decision += f" That leaves {counts['keep']:,} whose work is neither clearly good nor clearly poor."
    blocks: list[Block] = [
        Text(
            "Each list has one id a line, to paste into an allow list or a block list. `roster.csv` has the reasons."
        ),
        *(
            table(title, rows[rows["decision"] == name], _COLUMNS | more)
            for name, (title, more) in _TABLES.items()
            if counts[name]
        ),
    ]
    figures = [Figure(f"{counts[name]:,}", words) for name, words in _FIGURES.items()]
    steps = [words for name, words in _STEPS.items() if counts[name]]
    return [Section("Roster", decision, blocks, figures, steps)]
