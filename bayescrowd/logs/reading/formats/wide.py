"""Wide tables: a column for each worker, or a row for each participant of a survey."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import labels, names, nested, patterns
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import DERIVED, LABEL_NAMES, PERSON, TIME_NAMES
from bayescrowd.logs.reading.columns.patterns import STAR
from bayescrowd.logs.reading.columns.sheet import IF_TASKS, Layout, Sheet
from bayescrowd.logs.reading.formats import surveys
from bayescrowd.logs.reading.kinds import several
from bayescrowd.logs.reading.questions import choice
from bayescrowd.logs.reading.reading import Options
from bayescrowd.logs.reading.request import ROW, ChoiceError, Request
from bayescrowd.logs.votelog import RATINGS, SEVERAL
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

type Groups = list[list[str]]

_SAMPLE_ROWS = 1000


def layout(base: Layout, request: Request) -> Layout:
    """The layout of a table that lacks a task or a worker column."""
    label = base.sheet.find(*LABEL_NAMES)
    if not base.task and not base.worker:
        base = _oriented(base, label)
    if base.task and (places := _places(base, request)):
        return places
    if base.task:
        base = replace(base, format="a table with a column for each worker", answers=base.extras)
    else:
        described = base.format if base.spare_worker else "a table with a row for each participant"
        time = base.time or base.sheet.find("EndDate", "RecordedDate")
        base = replace(
            base,
            format=described,
            time=time,
            answers=surveys.about_tasks(base),
            passed_over=surveys.personal(base),
            extras=(),
        )
    if len(request.label) > 1 or any(STAR in name for name in request.label):
        return base
    controls = choice.controls(base, request)
    offered = [column for column in base.answers if column not in controls]
    answers = (
        [] if request.label else _raters(base, offered, request) or _answers(base, offered, label, request)
    )
    if len(answers) < 2:
        role = "worker" if base.task else "task"
        raise base.sheet.lacks(f"{role} column", role, [] if request.label else _other_readings(base, label))
    taken = set(answers)
    unread = (*base.passed_over, *(column for column in offered if column not in taken))
    unnamed = bool(base.task) and not set(answers) <= names.people(answers)
    if unnamed:
        _check_not_counts(base.sheet, answers)
    return replace(base, answers=tuple(answers), passed_over=unread, settled=True, unnamed=unnamed)


def _check_not_counts(sheet: Sheet, columns: Sequence[str]) -> None:
    """The counts of a task's votes add up to much the same in every row, which workers' answers do not."""
    cells = sheet.table[list(columns)][:_SAMPLE_ROWS].replace("", "0").apply(pd.to_numeric, errors="coerce")
    if len(cells) >= 5 and (cells >= 0).all(axis=None) and cells.sum(axis=1).var() < cells.var().sum() / 3:
        raise sheet.error(
            f"{listed(columns)} look like counts of votes, which do not say who gave them: give a table with a "
            f"row for each vote or, if these columns are workers, name them with {option('label')}"
        )


def _raters(base: Layout, columns: Sequence[str], request: Request) -> list[str]:
    """Columns named as people whose answers are no classes, and so need have no values in common."""
    named = names.people(list(columns)) if base.task else set()
    people = [column for column in columns if column in named]
    if len(people) < 2 or request.answers in (RATINGS, SEVERAL):
        return people * (len(people) > 1)
    cells = Coded.concat([base.sheet[column] for column in people])
    why = labels.why_not_classes(cells[cells.filled])
    return people if labels.is_scale(why) or several.are_ticks(cells, why) else []


def _other_readings(base: Layout, label: str | None) -> list[Options]:
    """A field of JSON objects for each worker or task; or, beside a column named label, columns like it."""
    columns = [each for each in base.answers if nested.leaves(base.sheet, [each])]
    found: list[Options] = [
        {"label": f"{each}.{STAR}", "worker" if base.task else "task": STAR} for each in columns
    ]
    if label and base.task and not _key_repeats(base):
        classes = labels.keys(base.sheet[label])
        alike = [each for each in base.answers if each != label and classes & labels.keys(base.sheet[each])]
        found += [{"label": alike, "gold": label}, {"label": [*alike, label]}] * (len(alike) > 1)
    return found


def _oriented(base: Layout, label: str | None) -> Layout:
    """With the first column as the key, if the others' names show whether its rows are tasks or workers."""
    sheet = base.sheet
    key = "ResponseId" if "ResponseId" in sheet.table else sheet.find("id") or sheet.columns[0]
    rest = tuple(column for column in base.extras if column != key)
    if key == "ResponseId":
        return replace(base, worker=key, extras=rest)
    people = names.people(sheet.columns)
    if (label and not people) or len(rest) < 2 or len(sheet[key].names) < len(sheet) or key in people:
        rows: list[Options] = [{"task": ROW}] if people else [{"task": ROW}, {"worker": ROW}]
        matrix = people or max(map(len, choice.vocabularies(sheet, sheet.columns))) > 0.75 * len(
            sheet.columns
        )
        raise ChoiceError(
            f"{sheet.name}: no task and worker columns among {listed(sheet.columns, 12)}",
            rows if matrix and not label else [],
            f"name them with {option('task')} and {option('worker')}{IF_TASKS}",
        )
    if any(not column.isdecimal() for column in people):
        return replace(base, task=(key,), extras=rest)
    raise ChoiceError(f"each row of {sheet.name} may be a task or a worker", [{"task": key}, {"worker": key}])


def _places(base: Layout, request: Request) -> Layout | None:
    """Numbered places that anyone may fill, such as worker1 and label1, then worker2 and label2."""
    families = patterns.numbered(base.extras)
    stems = {pattern: folded(patterns.stem(pattern)) for pattern in families}
    worker = next((pattern for pattern, stem in stems.items() if PERSON.fullmatch(stem)), None)
    if not worker or worker in request.label:
        return None
    paired = [
        pattern
        for pattern in families
        if pattern != worker and set(families[pattern]) == set(families[worker])
    ]
    answers = [each for each in paired if stems[each].endswith(LABEL_NAMES)]
    answers = [
        each
        for each in answers
        if not any(_is_text(base.sheet, column) for column in families[each].values())
    ]
    given = {
        column for name in request.label for column in choice.named(base, [name], "label").columns.values()
    }
    if given and not any(given == set(families[each].values()) for each in paired):
        return None
    if len(answers) > 1 and not given:
        raise ChoiceError(
            f"{base.sheet.name} holds several different questions", [{"label": each} for each in answers]
        )
    if not (answers or given):
        return None
    placed = {column for each in (worker, *paired) for column in families[each].values()}
    return replace(
        base,
        format="a table with numbered places for workers",
        worker=worker,
        label=next(iter(answers), None),
        time=next((each for each in paired if stems[each].endswith(TIME_NAMES)), base.time),
        extras=tuple(column for column in base.extras if column not in placed),
    )


def _answers(base: Layout, columns: Sequence[str], label: str | None, request: Request) -> list[str]:
    """The one group of columns that share their answers; none, if the table looks long after all."""
    sheet = base.sheet
    # A survey's column may be named by its whole question, in which those words mean nothing.
    derived = {name for name in columns if (base.task or len(name) < 20) and DERIVED.fullmatch(folded(name))}
    usable = [name for name in columns if name not in derived and not _is_text(sheet, name)]
    series = {pattern: list(family.values()) for pattern, family in patterns.numbered(usable).items()}
    series = {pattern: family for pattern, family in series.items() if choice.alike(sheet, family)}
    # Google Forms may ask one question many times, and the first of those columns has no number.
    series = {pattern: [*_first_twin(sheet, pattern), *family] for pattern, family in series.items()}
    if not series and (label or (_key_repeats(base) and not base.spare_worker)):
        return []
    known = set(map(labels.key, request.classes or ()))
    fitting = [name for name in usable if not known.isdisjoint(labels.keys(sheet[name]))]
    groups = _groups(sheet, usable, [*series.values(), fitting])
    if groups and base.task and not series and (sets := _named_sets(groups[0])):
        doubt = f"the columns of {sheet.name} may be several questions for each worker"
        raise ChoiceError(doubt, [*({"label": pattern} for pattern in sets), {"label": groups[0]}])
    # A few columns of a table about people may share their values too, as two countries do.
    few = bool(groups and not series and not base.task and 2 * len(groups[0]) < len(columns))
    if len(groups) > 1 or few or (groups and _is_mixed(groups[0], series, label)):
        doubt = f"it is not clear which columns of {sheet.name} hold the votes"
        raise ChoiceError(
            doubt, [] if few else list(_choices(base, groups, series)), f"name them with {option('label')}"
        )
    if groups and not base.task and (common := _asked_of_all(sheet, groups[0])):
        doubt = f"in {sheet.name} everyone answered {listed(common, 4)}, unlike the other questions"
        raise ChoiceError(doubt, [{"ignore": common}, {"label": groups[0]}])
    # A column without any answer is still a worker or a task.
    empty = [] if series else [name for name in usable if not labels.keys(sheet[name])]
    chosen = {*groups[0], *empty} if groups else set()
    return [name for name in usable if name in chosen]


def _first_twin(sheet: Sheet, pattern: str) -> list[str]:
    return [name for name in [pattern.removesuffix(" (*)")] if name != pattern and name in sheet.table]


def _named_sets(columns: Sequence[str]) -> list[str]:
    """Patterns for names that pair the same first words with the same last ones, as ann_clear and bob_polite do."""
    words = [re.fullmatch(r"(.+)([_.: -])([^_.: -]+)", column) for column in columns]
    parts = [each.groups() for each in words if each]
    heads = {f"{head}{gap}{STAR}" for head, gap, _ in parts}
    tails = {f"{STAR}{gap}{tail}" for _, gap, tail in parts}
    grid = min(len(heads), len(tails)) > 1 and len(heads) * len(tails) == len(parts)
    return [*sorted(tails), *sorted(heads)] if grid else []


def _choices(base: Layout, groups: Groups, series: Mapping[str, list[str]]) -> Iterator[Options]:
    for pattern in series:
        yield {"label": [*twin, pattern] if (twin := _first_twin(base.sheet, pattern)) else pattern}
    for group in map(set, groups):
        within = sorted(pattern for pattern, family in series.items() if group >= set(family))
        rest = group.difference(*(series[pattern] for pattern in within))
        if len(within) > 1 and not rest and not base.task:
            # The arms of an experiment may ask the same numbered questions.
            yield {"label": within, "task": STAR}
        twice = base.task and len(within) > 1 and set(names.people(list(group))) == group
        if (rest or len(within) > 1) and not twice:
            yield {"label": [*within, *(column for column in base.sheet.columns if column in rest)]}


def _asked_of_all(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """Where each participant saw only some tasks, a column that all filled in is something else."""
    filled = {column: sheet[column].filled.mean() for column in columns}
    sparse = len(sheet) > 5 and np.median(list(filled.values())) < 0.6
    return [column for column, share in filled.items() if sparse and share > 0.95]


def _groups(sheet: Sheet, columns: Sequence[str], together: Groups) -> Groups:
    """Columns that share answers. A few answers may happen to differ, so some are known to go together."""
    groups = [_without_strangers(sheet, group) for group in choice.vocabularies(sheet, columns)]
    for family in map(set, together):
        joined = [name for group in groups if not family.isdisjoint(group) for name in group]
        groups = [*(group for group in groups if family.isdisjoint(group)), joined]
    return [group for group in groups if len(group) > 1]


def _without_strangers(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """Without columns that share a value or two by chance, as an age or a count does with numbered classes."""
    users = Counter(key for column in columns for key in labels.keys(sheet[column]))
    own = {column: [users[key] == 1 for key in labels.keys(sheet[column])] for column in columns}
    return [column for column in columns if sum(own[column]) <= max(5, len(own[column]) / 2)]


def _is_mixed(group: Sequence[str], series: Mapping[str, list[str]], label: str | None) -> bool:
    """Whether a numbered series has other columns beside it that have the same answers by chance."""
    return label in group or any(len(group) / 2 <= len(family) < len(group) for family in series.values())


def _key_repeats(base: Layout) -> bool:
    keys = [base.sheet[key] for name in base.task or [base.worker] if name and (key := base.find(name))]
    return not keys or 2 * len(Coded.joined(keys).names) <= len(base.sheet)


def _is_text(sheet: Sheet, column: str) -> bool:
    """Whether a column is free text, or an id: short columns show that only by never repeating."""
    cells = sheet[column]
    return bool(labels.why_not_classes(cells)) or len(cells.counts()) == int(cells.filled.sum()) > 8
