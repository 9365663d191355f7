"""Which columns hold the votes: those that the user names, or the only ones that can."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bayescrowd.logs.reading.columns import labels, patterns
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import ChoiceError, Request, parted
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

_ASIDE = re.compile(
    r"comment|feedback|remark|\bnotes?$|submit|user.?agent|(?<![a-z])time(?![a-z])|timestamp|duration",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Questions:
    """Columns of votes, by the text that tells each from the others: "" if there is only one."""

    options: tuple[str, ...]
    """The values of the label option that pick them."""
    columns: dict[str, str]
    starred: dict[str, str] = field(default_factory=dict)
    """With several patterns, what the `*` matched in each column."""

    @property
    def several(self) -> bool:
        """Whether a pattern or a list picked them, even if it found only one."""
        return "" not in self.columns


def controls(layout: Layout, request: Request) -> dict[str, str]:
    """The right answer for each column that is a control question."""
    found = (parted(text, "control") for text in request.control)
    return {column: gold for name, gold in found for column in layout.needed(name, "control").values()}


def named(layout: Layout, options: Sequence[str], keyword: str, reserved: Iterable[str] = ()) -> Questions:
    """The columns that the user's names and patterns pick. A pattern passes over the reserved ones."""
    found = [layout.needed(name, keyword, set(reserved)) for name in options]
    if len(found) == 1:
        return Questions(tuple(options), found[0])
    columns = {layout.bare(column): column for some in found for column in some.values()}
    starred = {layout.bare(column): part for some in found for part, column in some.items() if part}
    return Questions(tuple(options), columns, starred)


def inferred(layout: Layout, reserved: Iterable[str], request: Request) -> Questions:
    """The one way to take votes from the answer columns, or among several the earlier batch's."""
    sheet = layout.sheet
    taken = set(reserved)
    offered = [column for column in layout.answers if column not in taken]
    if not offered:
        raise sheet.lacks("column of labels", "label")
    columns = _narrowed(sheet, offered)
    readings = _readings(layout, columns)
    readings = [each for each in readings if each.options == request.earlier_label] or readings
    if len(readings) == 1:
        return readings[0]
    readings = [each for each in readings if not _is_constant(sheet, each)] or readings
    if len(readings) == 1:
        return readings[0]
    lenient = request.classes or request.answers
    usable = [each for each in readings if lenient or not labels.is_free_text(_stacked(sheet, each))]
    shown = listed(each.options[0] for each in readings)
    if not usable:
        raise sheet.error(f"no answer is a choice among classes: {shown} hold free text")
    raise ChoiceError(
        f"{sheet.name} holds several different questions: {shown}",
        [{"label": each.options[0]} for each in usable],
        f"fit them all, with {option('question')} for each or, if they are boxes to tick, with "
        f"{option('answers', 'several')}",
    )


def _narrowed(sheet: Sheet, columns: list[str]) -> list[str]:
    """Without boxes for comments, hidden timers and buttons, as long as something is left."""
    if len(columns) == 1:
        return columns
    asked = [column for column in columns if not _is_aside(sheet, column)] or columns
    numbered = {column for family in patterns.numbered(asked).values() for column in family.values()}
    answered = [column for column in asked if sheet[column].filled.any()]
    return [column for column in asked if column in numbered or column in answered] if answered else asked[:1]


def _is_aside(sheet: Sheet, column: str) -> bool:
    # `comment_is_toxic` is a question all the same: everyone answers it, and in a few ways.
    if not _ASIDE.search(column):
        return False
    counts = sheet[column].counts()
    return not (1 < len(counts) <= 12 and sum(counts.values()) > max(0.9 * len(sheet), 2 * len(counts)))


def _readings(layout: Layout, columns: Sequence[str]) -> list[Questions]:
    sheet = layout.sheet
    related = [] if layout.distinct else columns
    families = _ids_in_names(layout, related)
    series = patterns.numbered(_outside(related, families))
    families |= {name: family for name, family in series.items() if alike(sheet, list(family.values()))}
    found = [Questions((name,), family) for name, family in families.items()]
    found += [Questions((column,), {"": column}) for column in _outside(columns, families)]
    found.sort(key=lambda each: columns.index(next(iter(each.columns.values()))))
    return [each for each in found if _stacked(sheet, each).filled.any()] or found[:1]


def _ids_in_names(layout: Layout, columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """Families with a task's id in each name. They are mostly empty, unlike questions that share a word."""
    series = [set(family.values()) for family in patterns.numbered(columns).values()]
    return {
        name: family
        for name, family in patterns.affixed(columns, "".join(layout.prefixes[:1])).items()
        if sum(layout.sheet[column].filled.mean() for column in family.values()) <= len(family) / 2
        and set(family.values()) not in series
        and alike(layout.sheet, list(family.values()))
    }


def _outside(columns: Sequence[str], families: dict[str, dict[str, str]]) -> list[str]:
    inside = {column for family in families.values() for column in family.values()}
    return [column for column in columns if column not in inside]


def alike(sheet: Sheet, columns: Sequence[str]) -> bool:
    """Whether columns can be one question: not if some have a set of answers that the rest never give."""
    telling = [
        column for column in columns if sheet[column].filled.sum() >= 4 and len(sheet[column].counts()) > 1
    ]
    return len(vocabularies(sheet, telling)) <= 1 or all(
        labels.why_not_classes(sheet[column]) for column in telling
    )


def vocabularies(sheet: Sheet, columns: Sequence[str]) -> list[list[str]]:
    """The columns in groups, such that no answer occurs in two groups."""
    groups: list[tuple[set[labels.Key], list[str]]] = []
    for column in columns:
        words = labels.keys(sheet[column])
        members = [column]
        for group in [group for group in groups if not words.isdisjoint(group[0])]:
            groups.remove(group)
            words = words | group[0]
            members = group[1] + members
        groups.append((words, members))
    return [members for _, members in groups]


def _stacked(sheet: Sheet, questions: Questions) -> Coded:
    return Coded.concat([sheet[column] for column in questions.columns.values()])


def _is_constant(sheet: Sheet, questions: Questions) -> bool:
    """Whether this is a hidden field or a consent box: one answer, given many times."""
    counts = _stacked(sheet, questions).counts()
    return len(counts) == 1 and sum(counts.values()) >= 20
