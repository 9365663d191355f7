"""The reading of one table: for each question, the column that plays each role."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.columns.names import INPUT
from bayescrowd.logs.reading.columns.patterns import STAR
from bayescrowd.logs.reading.columns.sheet import Layout, joint_name
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.questions import choice
from bayescrowd.logs.reading.reading import NONE, names
from bayescrowd.logs.reading.request import NoColumnError, Request
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed


@dataclass(frozen=True)
class Fixed:
    """The same text for every row."""

    text: str


type Source = str | Fixed
"""A column, or fixed text."""

type ByQuestion[T] = Mapping[str, T]
"""By what the label's `*` matched."""


@dataclass(frozen=True)
class Question:
    label: str
    task: tuple[Source, ...]
    worker: Source
    shared_inputs: Mapping[str, str]
    own_inputs: Mapping[str, str]
    gold: Source | None
    control: bool
    bonus: str | None
    time: str | None


@dataclass(frozen=True)
class ColumnRoles:
    questions: tuple[Question, ...]
    label: tuple[str, ...]
    """The values of the label option that pick their columns."""
    gold_name: str | None
    bonus_name: str | None
    notes: tuple[Note, ...]
    shown: Mapping[str, str]
    """The inputs that tell what a question was about, each with its column or pattern."""


def column_roles(layout: Layout, request: Request) -> ColumnRoles:
    controls = choice.controls(layout, request)
    votes = _votes(layout, request, controls)
    tasks = _tasks(layout, votes)
    workers = _workers(layout, votes)
    shared, own, starred = _inputs(layout, votes, controls)
    one_task = len(set(tasks.values())) == 1
    gold_name, gold = _role(layout, "gold", request.gold, votes, one_task)
    bonus_name, bonus = _role(layout, "bonus", request.bonus, votes, True)
    times = _times(layout, request.time or layout.time, votes)
    golds = {} if NONE in request.gold else layout.golds
    spent = {*gold.values(), *bonus.values(), *workers.values(), *times.values()}
    shared = {name: column for name, column in shared.items() if column not in spent}
    questions = [
        Question(
            label=column,
            task=tasks[part],
            worker=workers[part],
            shared_inputs=shared,
            own_inputs={name: family[part] for name, family in own.items() if family[part] not in spent},
            gold=gold.get(part) or golds.get(column),
            control=layout.planted and not gold,
            bonus=bonus.get(part),
            time=times.get(part),
        )
        for part, column in votes.columns.items()
    ]
    gold_name = gold_name or next((golds[each] for each in votes.columns.values() if each in golds), None)
    planted = [_control(layout, questions, column, answer) for column, answer in controls.items()]
    notes = _notes(layout, votes, controls)
    # The tasks of a table that `read` wrote are settled.
    shown = starred or {name: column for name, column in shared.items() if not column.startswith(INPUT)}
    return ColumnRoles((*questions, *planted), votes.options, gold_name, bonus_name, notes, shown)


def _votes(layout: Layout, request: Request, controls: Collection[str]) -> choice.Questions:
    others = (*layout.task, layout.worker, request.time, *request.gold, *request.bonus)
    reserved = {*controls, *(column for name in others if name and (column := layout.find(name)))}
    inputs = [name for name in request.label if layout.find(name) in set(layout.inputs.values()) - {name}]
    if inputs and "label" in request.inherited:
        raise NoColumnError(f"{layout.sheet.name}: {listed(inputs)} is an input here, and holds no votes")
    if label := request.label or names(layout.label):
        return choice.named(layout, label, "label", reserved)
    if layout.settled:
        columns = {column: column for column in layout.answers if column not in reserved}
        return choice.Questions(tuple(columns), columns)
    return choice.inferred(layout, reserved, request)


def _tasks(layout: Layout, votes: choice.Questions) -> ByQuestion[tuple[Source, ...]]:
    keys = [_key(layout, name, "task", votes) for name in layout.task]
    if _question_joins_task(layout, votes):
        keys.append({part: Fixed(part if keys else column) for part, column in votes.columns.items()})
    return {part: tuple(key[part] for key in keys) for part in votes.columns}


def _question_joins_task(layout: Layout, votes: choice.Questions) -> bool:
    """What the `*` matched becomes part of the task, unless it picks the worker or another column does."""
    if layout.worker is None or (layout.task and not votes.several):
        return False
    return all(STAR not in name or layout.find(name) for name in (*layout.task, layout.worker))


def _workers(layout: Layout, votes: choice.Questions) -> ByQuestion[Source]:
    if layout.worker is None:
        return {part: Fixed(column) for part, column in votes.columns.items()}
    return _key(layout, layout.worker, "worker", votes)


def _times(layout: Layout, name: str | None, votes: choice.Questions) -> dict[str, str]:
    if name is None or (name == NONE and not layout.find(name)):
        return {}
    return _columns(layout, name, "time", votes)


def _key(layout: Layout, name: str, keyword: str, votes: choice.Questions) -> ByQuestion[Source]:
    if name == STAR and votes.several:
        return {part: Fixed(votes.starred.get(part, part)) for part in votes.columns}
    columns = _columns(layout, name, keyword, votes)
    if len(columns) < len(votes.columns):
        raise layout.sheet.error(f"{option(keyword, name)} must match a column for each column of labels")
    if clash := [column for part, column in columns.items() if column == votes.columns[part]]:
        raise layout.sheet.error(f"{clash[0]!r} cannot be both the label and the {keyword}")
    return columns


def _columns(layout: Layout, name: str, keyword: str, votes: choice.Questions) -> dict[str, str]:
    """The column that a name or a pattern means for each question that has one."""
    found = layout.needed(name, keyword)
    columns = dict.fromkeys(votes.columns, found[""]) if "" in found else _some_paired(votes, found)
    if not columns:
        raise layout.sheet.error(
            f"the columns of {option(keyword, name)} are not numbered as the labels' are"
        )
    return columns


def _some_paired(votes: choice.Questions, family: Mapping[str, str]) -> dict[str, str]:
    parts = list(votes.columns)
    return patterns.paired(parts, family) or {part: family[part] for part in parts if part in family}


def _inputs(
    layout: Layout, votes: choice.Questions, controls: Collection[str]
) -> tuple[dict[str, str], dict[str, ByQuestion[str]], dict[str, str]]:
    """By name: the input columns that a row's questions share, those that each has for itself, and their patterns."""
    voted = set(votes.columns.values())
    offered = {name: name for name in layout.extras} | dict(layout.inputs)
    offered = {name: column for name, column in offered.items() if column not in voted}
    paired = votes.several and layout.task and layout.worker and STAR not in layout.worker
    families = patterns.families_for(list(votes.columns), list(offered)) if paired else {}
    own: dict[str, ByQuestion[str]] = {
        patterns.stem(pattern) or "input": {part: offered[name] for part, name in family.items()}
        for pattern, family in families.items()
    }
    elsewhere = {name for pattern in families for name in patterns.matches(pattern, offered).values()}
    # An input that is named after another question belongs to that one.
    asked = {*controls, *(layout.answers if layout.prefixes else ())}
    elsewhere |= {layout.bare(column) for column in asked - voted} | set(own)
    return (
        {name: column for name, column in offered.items() if name not in elsewhere},
        own,
        dict(zip(own, families, strict=False)),
    )


def _role(
    layout: Layout, role: str, given: Sequence[str], votes: choice.Questions, may_share: bool
) -> tuple[str | None, dict[str, str]]:
    """The name and columns of the gold or the bonus: as the user says, or else the input with that name."""
    for name in given:
        if layout.find(name) or (layout.matching(name) and not Path(name).exists()):
            return name, _columns(layout, name, role, votes)
    if NONE in given:
        return None, {}
    inputs = {
        folded(name): each for name, each in layout.inputs.items() if each not in votes.columns.values()
    }
    family = {
        part: column for part, column in patterns.matches(role + STAR, inputs).items() if part.isdecimal()
    }
    if columns := {part: inputs[name] for part, name in _some_paired(votes, family).items()}:
        return re.sub(r"\d+$", STAR, next(iter(columns.values()))), columns
    if role in inputs and may_share:
        return inputs[role], dict.fromkeys(votes.columns, inputs[role])
    return None, {}


def _control(layout: Layout, questions: Sequence[Question], column: str, answer: str) -> Question:
    """A planted question, whose right answer is given outright or is in another column."""
    if layout.worker is None:
        raise layout.sheet.error(
            f"each column here is a worker, not a control question: use {option('gold')}"
        )
    like = questions[0]
    last = questions[-1]
    name = layout.bare(column)
    row = [source for source in like.task if isinstance(source, str) and source in last.task]
    shown = next(iter(like.own_inputs)) if len(like.own_inputs) == 1 else "control_question"
    return replace(
        like,
        label=column,
        task=(*(row or filter(None, [layout.page])), Fixed(name)),
        own_inputs={shown: layout.inputs[name]} if name in layout.inputs else {},
        gold=answer if answer in layout.sheet.table else Fixed(answer),
        control=True,
        bonus=like.bonus if like.bonus == last.bonus else None,
        time=like.time if like.time == last.time else None,
    )


def _notes(layout: Layout, votes: choice.Questions, controls: Collection[str]) -> tuple[Note, ...]:
    keys = [*map(repr, layout.task), *["the question's column"] * _question_joins_task(layout, votes)]
    worker = repr(layout.worker) if layout.worker else "the column's name"
    label = listed(votes.options, 6) + f" ({len(votes.columns):,} columns)" * votes.several
    roles = f"the task is {' with '.join(keys)}, the worker is {worker} and the label is {label}"
    notes: list[Note] = [Fact(_took, ([layout.sheet.name],), (layout.format, roles))]
    if layout.items:
        notes.append(f"Took the answers as comparisons of pairs, whose items are in {listed(layout.items)}.")
    if controls:
        notes.append(f"Took {listed(controls, 6)} as control questions.")
    taken = {*votes.columns.values(), *controls}
    offered = (*layout.answers, *layout.passed_over)
    if unread := [each for each in offered if each not in taken and layout.sheet[each].filled.any()]:
        notes.append(f"Took no votes from {listed(unread, 6)}.")
    return (*notes, *layout.notes)


def _took(layout: str, roles: str, tables: list[str]) -> str:
    return f"Took {joint_name(list(dict.fromkeys(tables)))} as {layout}: {roles}."
