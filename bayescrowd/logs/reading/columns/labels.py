"""Labels: which spellings are one class, and which columns are no labels at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.files.tables.objects import parsed
from bayescrowd.logs.reading.columns.coded import Coded, pairs
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Ints

MOST_CLASSES = 10_000
MOST_ANSWERS = 2 * MOST_CLASSES
_MANY = 256
"""Past this many different answers, no spellings of classes explain them."""
UNKNOWN = -1
EMPTY = {"[]", "{}", '[""]', "['']", "[null]", "[{}]", '""', "<na>", "#n/a", "\\n"}
EMPTY |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
"""What programs write for no answer, and nobody would call a class."""
NOT_GIVEN = {"na", "nan", "null", "undefined", "skip", "skipped"}
"""What marks a missing answer, unless workers show that they chose it."""

# Up to this many distinct answers are taken for classes without question.
FEW = 20
_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40}|,\d\d?)?|\.\d{1,40})(e[+-]?\d\d?)?")
BITS: dict["Key", "Key"] = {"false": Decimal(0), "true": Decimal(1)}
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")

type Key = str | Decimal


class Unlike(Enum):
    """The ways in which answers are unlike classes, each with its words."""

    TEXT = "holds free text"
    SCALE = "holds numbers on a scale, as from a slider"
    COMPOUND = "holds several choices or a shape or span in one answer"
    TOO_MANY = f"is past the limit of {MOST_CLASSES:,} classes"


@dataclass(frozen=True)
class NotClasses:
    reason: Unlike
    evidence: str

    def __str__(self) -> str:
        return f"{self.reason.value}, {self.evidence}"


def key(label: str) -> Key:
    """What the spellings of one class have in common: `Yes` and `yes`, or `1` and `1.0`."""
    text = " ".join(
        unicodedata.normalize("NFKC", _unwrapped(label)).translate(_TYPOGRAPHY).casefold().split()
    )
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else re.sub(r"(?<=\w)\.$", "", text)


def _unwrapped(label: str) -> str:
    """The value inside `"cat"`, `["cat"]` or `{"choices": ["cat"]}`."""
    value = parsed(label)
    while isinstance(value, list | dict) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    return label if isinstance(value, list | dict) else cell_text(value).strip() or label


def keys(labels: Coded) -> set[Key]:
    """The answers in a column, less those that mark a missing one."""
    return {key(name) for name in labels.counts()} - EMPTY - NOT_GIVEN


def why_not_classes(labels: Coded, task: Ints | None = None) -> NotClasses | None:
    """Why these answers cannot be classes, if they cannot. `task` says which of them are on one task."""
    used = np.count_nonzero(labels.tally)
    if used > MOST_ANSWERS:
        sample = {key(labels.at(row)) for row in range(0, len(labels), len(labels) // 100)} - {""}
        reason = Unlike.SCALE if _numeric(sample) else Unlike.TEXT
        return NotClasses(reason, f"with {used:,} different answers")
    written = labels.counts()
    several = set(_several(written))
    # One odd cell among many says nothing of the column.
    if sum(map(written.__getitem__, several)) > (len(labels) >= FEW):
        return NotClasses(Unlike.COMPOUND, f"such as {listed([min(several)])}")
    counts: Counter[Key] = Counter()
    for name, count in written.items():
        counts[key(name)] += count
    why = _unlike_classes(_numbers(counts) or counts)
    # So many different answers are more often ids or free text, unless workers agree on them.
    if not why and len(counts) > _MANY and not (task is not None and kappa(labels.codes, task) > 0.25):
        why = Unlike.TEXT
    return NotClasses(why, f"with {len(counts):,} different answers") if why else None


def is_free_text(labels: Coded) -> bool:
    why = why_not_classes(labels)
    return why is not None and why.reason is Unlike.TEXT


def is_scale(why: NotClasses | None) -> bool:
    return why is not None and why.reason is Unlike.SCALE


def _numbers(counts: Counter[Key]) -> Counter[Key]:
    """The numbers among the answers, if nearly all are numbers. A stray word does not make them classes."""
    numbers = Counter[Key]({name: count for name, count in counts.items() if isinstance(name, Decimal)})
    return numbers if numbers.total() > 0.8 * counts.total() else Counter()


def _unlike_classes(counts: Counter[Key]) -> Unlike | None:
    numeric = _numeric(set(counts))
    fractions = [Decimal(name) for name in counts if numeric and name != int(name)]
    lone = [name for name, count in counts.items() if count == 1]
    if len(counts) > FEW:
        scattered = 2 * len(lone) > len(counts) or len(fractions) > 1
    else:
        # Among few answers only the lack of any repeats tells, and sooner for sentences and fine fractions.
        telling = (
            any(2 * each != int(2 * each) for each in fractions) or sum(" " in str(name) for name in lone) > 5
        )
        scattered = len(lone) > max(0.8 * counts.total(), 5 if telling else 12)
    # Answers pile up at a slider's ends. Classes would use the numbers up to 100 more evenly.
    uneven = len(counts) < 60 or 4 * max(counts.values()) > counts.total()
    if scattered or (numeric and len(counts) > 11 and max(map(Decimal, counts)) == 100 and uneven):
        return Unlike.SCALE if numeric else Unlike.TEXT
    return Unlike.TOO_MANY if len(counts) > MOST_CLASSES else None


def _numeric(classes: set[Key]) -> bool:
    return sum(isinstance(name, Decimal) for name in classes) == len(classes) > 0


def _several(answers: Collection[str]) -> list[str]:
    """The answers that are lists or shapes, or that join others as ticked boxes are joined."""
    joined = [name for name in answers if "|" in name and any(part in answers for part in name.split("|"))]
    for mark, least in (r"\s*[,;#+]\s*", 1), (" ", 2):
        found = [
            name
            for name in answers
            if len(parts := re.split(mark, name)) > 1
            and all(part in answers for part in parts)
            and not re.fullmatch(r"\d+,[05]0?", name)
        ]
        joined += found if len(found) >= least else []
    # One worker's answer after another's, as in 0,1,1.
    if len(answers) > 3 and all(re.fullmatch(r"\w+([,;|] ?\w+){2,}", name) for name in answers):
        joined += answers
    values = {name: parsed(_unwrapped(name)) for name in answers if name not in EMPTY}
    return joined + [name for name, value in values.items() if isinstance(value, list | dict) and value]


def kappa(label: Ints, task: Ints) -> float:
    """How much more often than by chance two votes on a task are equal, from 0 to 1; NaN without ten pairs."""
    votes = np.bincount(task)
    alike = np.unique(pairs(task, label), return_counts=True)[1]
    chance = float(np.sum((np.bincount(label) / max(len(label), 1)) ** 2))
    if (together := int(votes @ (votes - 1))) < 20 or chance == 1:
        return np.nan
    return float((alike @ (alike - 1) / together - chance) / (1 - chance))


def are_close(label: Coded, task: Ints) -> bool:
    """Whether the answers are numbers that differ much less within tasks than over all."""
    values = pd.Series(pd.to_numeric(label.index(), errors="coerce").to_numpy(float)[label.codes])
    return bool(values.notna().mean() > 0.8 and values.groupby(task).var().mean() < 0.7 * values.var())


def spellings(labels: Coded) -> dict[Key, list[str]]:
    """Each class's spellings, the commonest first. Numbers come in their order, and words in theirs."""
    return spelled(labels.counts())


def spelled(counts: Mapping[str, int]) -> dict[Key, list[str]]:
    found: dict[Key, list[str]] = {}
    own = {name: key(name) for name in counts}
    same = _synonyms(own.values())
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        found.setdefault(same.get(own[name], own[name]), []).append(name)
    return {name: found[name] for name in sorted(found, key=lambda name: (isinstance(name, str), name))}


def _synonyms(answers: Iterable[Key]) -> dict[Key, Key]:
    """Programs write True and False as 1 and 0. Beside any other number, those are not what 1 and 0 mean."""
    numbers = {name for name in answers if isinstance(name, Decimal)}
    return BITS if numbers and numbers <= {0, 1} else {}


def class_name(written: Sequence[str]) -> str:
    """A class is called by its commonest spelling, or its plainest if it is a number."""
    names = [_unwrapped(each) for each in written]
    number = key(names[0])
    if isinstance(number, str):
        return names[0]
    shortest = min(names, key=lambda name: (len(name), name))
    return str(int(number)) if number == int(number) and not shortest.isdigit() else shortest


def numbered_classes(labels: Coded) -> tuple[str, ...]:
    """The whole numbers among the answers, if the rest are a few odd cells and there are not too many."""
    found = spellings(labels) if np.count_nonzero(labels.tally) <= MOST_ANSWERS else {}
    counts = labels.counts() if found else {}
    numbers = _numbers(Counter({name: sum(map(counts.__getitem__, each)) for name, each in found.items()}))
    whole = [name for name in numbers if name == int(name)]
    fits = len(numbers) - len(whole) <= (len(whole) > FEW) and len(whole) <= MOST_CLASSES
    return tuple(class_name(found[name]) for name in whole if fits)


def check_classes(classes: Sequence[str]) -> None:
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{option('classes')} must name from 2 to {MOST_CLASSES:,} classes, not {len(classes):,}"
        )
    if twice := [name for name, count in Counter(classes).items() if count > 1]:
        raise InputError(f"{option('classes')} names {listed(twice)} twice")


def class_codes(labels: Coded, classes: Sequence[str]) -> Ints:
    """Each label's place among the classes, or UNKNOWN. Classes that are spelled alike match exactly."""
    exact = {name: place for place, name in enumerate(classes)}
    if (found := labels.places_in(pa.array(classes, pa.large_string()))).min(initial=0) >= 0:
        return found
    shared = Counter(map(key, classes))
    loose = {key(name): place for name, place in exact.items() if shared[key(name)] == 1}
    used = np.flatnonzero(labels.tally)
    own = {name: key(name) for name in labels.names.take(used).to_pylist()}
    for word, number in _synonyms([*shared, *own.values()]).items():
        loose = dict.fromkeys((word, number), loose.get(word, loose.get(number, UNKNOWN))) | loose
    places = np.full(len(labels.names), UNKNOWN, np.int32)
    places[used] = [exact.get(name, loose.get(own[name], UNKNOWN)) for name in own]
    return places[labels.codes]
