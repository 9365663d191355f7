"""The `*` pattern, which serves every layout with many answers in a row."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bayescrowd.messages.errors import InputError

STAR = "*"


def matches(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns that fit a pattern, by what its `*` stands for in each."""
    if pattern.count(STAR) > 1:
        raise InputError(f"a pattern may hold only one *, unlike {pattern!r}")
    head, star, tail = pattern.partition(STAR)
    shape = f"{re.escape(head)}(.+){re.escape(tail)}"
    columns = list(columns)
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE) if star else ():
        if found := {fit[1]: column for column in columns if (fit := re.fullmatch(shape, column, flags))}:
            return _without_companions(found)
    return {}


def _without_companions(found: dict[str, str]) -> dict[str, str]:
    """`link*` means link1 and link2, and not link1_report and link2_report, which go with them."""
    numbers = [part for part in found if part.isdecimal()]
    endings = {part.removeprefix(numbers[0]) for part in found} if len(numbers) > 1 else set()
    shared = [end for end in endings if re.match(r"\D", end) and all(each + end in found for each in numbers)]
    companions = {number + end for number in numbers for end in shared}
    return {part: column for part, column in found.items() if part not in companions}


def numbered(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """Patterns for columns that differ only in a number, each with its columns by number."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        for number in reversed(list(re.finditer(r"\d+", column))):
            families[column[: number.start()] + STAR + column[number.end() :]][number[0]] = column
    return _largest_first(families, 2)


def affixed(columns: Iterable[str], prefix: str) -> dict[str, dict[str, str]]:
    """Patterns for columns that share their first or last words, as when a task's id is inside the name."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        start = len(prefix) if column.lower().startswith(prefix.lower()) else 0
        cuts = [
            gap.start() for gap in re.finditer(r"[_.\- ]", column) if start < gap.start() < len(column) - 1
        ]
        for cut in cuts:
            families[column[:start] + STAR + column[cut:]][column[start:cut]] = column
        for cut in reversed(cuts):
            families[column[: cut + 1] + STAR][column[cut + 1 :]] = column
    return _largest_first(families, 3)


def _largest_first(families: Mapping[str, dict[str, str]], least: int) -> dict[str, dict[str, str]]:
    """Families that share no column, preferring the large and then the closely described."""
    taken: set[str] = set()
    kept = {}
    for pattern, family in sorted(families.items(), key=lambda item: (-len(item[1]), -len(item[0]))):
        if len(family) >= least and taken.isdisjoint(family.values()):
            kept[pattern] = family
            taken.update(family.values())
    return kept


def paired(parts: Sequence[str], family: Mapping[str, str]) -> dict[str, str] | None:
    """A family's column for each question, if all have one. Either side may count from 0 or from 1."""
    if all(part in family for part in parts):
        return {part: family[part] for part in parts}
    if not all(text.isdecimal() for text in [*parts, *family]):
        return None
    columns = {int(number): column for number, column in family.items()}
    shift = min(columns, default=0) - min(map(int, parts))
    if (
        abs(shift) > 1
        or (shift and len(columns) != len(parts))
        or any(int(part) + shift not in columns for part in parts)
    ):
        return None
    return {part: columns[int(part) + shift] for part in parts}


def families_for(parts: Sequence[str], columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """Among other columns, the families that have one for each question, by pattern and in their order."""
    if len(parts) > 1 and all(part.isdecimal() for part in parts):
        families = numbered(columns)
    else:
        near = [column for column in columns if parts[0] in column and STAR not in column]
        found = (STAR.join(column.rsplit(parts[0], 1)) for column in near)
        families = {pattern: matches(pattern, columns) for pattern in found}
    kept = {pattern: pairs for pattern, family in families.items() if (pairs := paired(parts, family))}
    return dict(sorted(kept.items(), key=lambda item: columns.index(item[1][parts[0]])))


def stem(pattern: str) -> str:
    """A family's name: `text` for `text_*`."""
    return re.sub(r"[_.\- ]?\*", "", pattern).strip("_.- ")
