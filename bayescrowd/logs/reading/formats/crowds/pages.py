"""The answers that pages of Amazon's crowd elements send, to MTurk and to SageMaker alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.numerics.arrays import distinct_rows

ANSWER = "Answer."


def fields(value: Any, name: str = ANSWER[:-1]) -> Iterator[tuple[str, Any]]:
    """A page's answers by their paths. Lists, such as of spans or shapes, stay whole."""
    if isinstance(value, dict):
        for part, inner in value.items():
            yield from fields(inner, f"{name}.{part}")
    else:
        yield name, str(value).lower() if isinstance(value, bool) else value


def with_radio_groups(sheet: Sheet) -> tuple[Sheet, tuple[str, ...]]:
    """With one column for each group of true/false columns, which has the options picked; and the answers."""
    answers = list(sheet.prefixed(ANSWER).values())
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for column in answers:
        question, _, option = column.rpartition(".")
        if "." in question and sheet[column].among("true", "false", "").all():
            groups[question][option] = column
    # Buttons that each have their own name come as Answer.cat.on or Answer.cat.cat.
    lone = {name: group for name, group in groups.items() if set(group) in ({"on"}, {name[len(ANSWER) :]})}
    buttons = {name[len(ANSWER) :]: column for name, group in lone.items() for column in group.values()}
    if (np.sum([sheet[column].among("true") for column in buttons.values()], axis=0) < 2).all():
        groups[ANSWER + "choice"] |= buttons
    radios = {
        name: _picked(sheet, group)
        for name, group in groups.items()
        if len(group) > 1 and name not in answers
    }
    owner = {column: name for name in radios for column in groups[name].values()}
    return sheet.with_columns(radios), tuple(dict.fromkeys(owner.get(column, column) for column in answers))


def _picked(sheet: Sheet, options: Mapping[str, str]) -> Coded:
    """The option that is true in each row; or lists of them, for boxes of which several can be ticked."""
    sets, codes = distinct_rows(np.array([sheet[column].among("true") for column in options.values()]).T)
    picked = [list(compress(options, row)) for row in sets]
    spelled = cell_text if max(map(len, picked)) > 1 else "".join
    return Coded.merged(codes, [spelled(each) if each else "" for each in picked])
