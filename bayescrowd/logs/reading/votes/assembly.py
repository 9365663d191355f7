"""From the answers in all the sources to one validated log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.logs.reading import kinds
from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.kinds import ratings
from bayescrowd.logs.reading.notes import Fact, Note, sentences
from bayescrowd.logs.reading.request import NoVotesError, Request
from bayescrowd.logs.reading.tasks import input_name, joined
from bayescrowd.logs.reading.votes import checks, details, gold, judges, missing, sifting
from bayescrowd.logs.reading.votes.rows import AnswerRows, Gathered
from bayescrowd.logs.votelog import CLASSES, NO_GOLD, NOTHING, PAIRS, SEVERAL, VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, Ints

_CLASSES_SHOWN = 12
_TASKS_SHOWN = 5


class Assembled(NamedTuple):
    """A log, and the values behind its notes and its judges, which add up with those of other shards."""

    log: VoteLog
    notes: list[Note]
    judges: list[judges.Judge]
    lost: float
    """The share of the answers that lack a task or a worker, or repeat another."""
    clicked: bool
    """Whether they come from a platform's or a survey's export."""


def assemble(
    found: Gathered, golds: Sequence[Sheet], request: Request, notes: list[Note], table: Sheet | None = None
) -> Assembled:
    """`table` is one of tasks."""
    answers = found.answers
    votes, rejected, lost = _votes(found, request, notes)
    task, worker, label = (votes.text[role] for role in ("task", "worker", "label"))
    inputs, planted = _about_tasks(answers, task.names)
    if table is not None:
        names, inputs, note = joined(table, task.names, inputs, found.keys, grow=found.kind != PAIRS)
        task = Coded(task.codes, names)
        planted = np.pad(planted, (0, len(names) - len(planted)))
        notes.append(note)
    _note_tasks_without_votes(answers.text["task"], task.names, notes)
    if found.kind == CLASSES:
        _note_classes(label, task, notes)
    sources = [
        gold.from_table(kinds.gold_table(found, sheet), task.names, inputs, found.keys) for sheet in golds
    ]
    if "gold" in answers.text:
        name = listed(found.gold_names) or "the control questions"
        weight = np.nan_to_num(answers.values.get("sampling_weight", np.ones(len(answers))), nan=1)
        sources.insert(
            0, gold.from_column(name, answers.text["task"], answers.text["gold"], weight, task.names)
        )
    if found.kind != CLASSES:
        label, sources = kinds.with_gold(found, label, sources, inputs)
    classes = tuple(label.names.to_pylist())
    models = judges.among(votes, notes)
    panel = judges.panel(worker.index(), models)
    known, weight = gold.settled(sources, task.index(), classes, notes)
    about_votes = details.table(votes, request.settled)
    if own := [name for name in about_votes if name not in details.KNOWN]:
        notes.append(f"Kept {listed(own)} with each vote, and not as an input of its task.")
    log = VoteLog(
        task=_writable(task),
        worker=_writable(worker),
        label=_writable(label),
        tasks=task.index(),
        workers=worker.index(),
        classes=tuple("" if name == NOTHING else name for name in classes)
        if found.kind == SEVERAL
        else classes,
        answers=found.kind or CLASSES,
        gold=known,
        control=planted & (known != NO_GOLD),
        details=about_votes,
        inputs=inputs,
        currency=found.currency if "pay" in about_votes else None,
        notes=sentences(notes),
        judge=panel.judge,
        family=panel.family,
        source=panel.source,
        sampling_weight=weight,
        originals=found.originals,
        rejected_votes=rejected,
        reading=replace(found.reading, answers=found.kind),
    )
    return Assembled(log, notes, models, lost, found.clicked)


def _writable(column: Coded) -> Ints:
    # Arrow lends read-only arrays, for which numba would compile every kernel a second time.
    return np.require(column.codes, np.int32, ["C", "W"])


def _votes(found: Gathered, request: Request, notes: list[Note]) -> tuple[AnswerRows, int, float]:
    """The answers that count, in order and coded by class; how many were rejected; and the share that was lost."""
    start = len(notes)
    votes = sifting.with_one_name_each(sifting.without_unfilled_ids(found.answers), notes)
    votes, rejected = sifting.without_rejected(sifting.with_final_status(votes), request.keep_rejected, notes)
    votes, nameless = sifting.without_blanks(votes, notes)
    plain = found.kind == CLASSES
    votes = missing.without_missing(found, votes, request, notes) if plain else votes
    _check_any(found, votes, notes[start:])
    for role in "task", "worker":
        _check_ids(found, role, votes.text[role])
    classes = (found.classes or _classes(found, votes, notes)) if plain else ()
    votes = judges.with_samples(votes, notes)
    given = len(votes)
    votes = votes.with_text(label=_by_class(found, votes.text["label"], classes)) if plain else votes
    votes, loss = sifting.once_each(votes, notes)
    lost = checks.check_loss(found, request, given=given, kept=len(votes), nameless=nameless, loss=loss)
    _check_any(found, votes, notes[start:])
    if not plain:
        return votes, rejected, lost
    checks.check_agreement(found, votes, request)
    label = votes.text["label"] if found.classes else votes.text["label"].in_use()
    if len(label.names) < 2:
        raise InputError(
            f"every vote in {found.name} is {label.at(0)!r}, and a model needs more than one class: "
            f"name them all with {option('classes')}"
        )
    return votes.with_text(label=label), rejected, lost


def _check_any(found: Gathered, votes: AnswerRows, reasons: list[Note]) -> None:
    if not len(votes):
        cause = f"there are no votes in {found.name}, with {found.label_name} as the label."
        raise NoVotesError(" ".join([cause, *sentences(reasons)]).removesuffix("."))


def _check_ids(found: Gathered, role: str, ids: Coded) -> None:
    """Ids that a spreadsheet has rounded would merge different workers or tasks."""
    suspects = ids.names.filter(pc.match_substring(ids.names, "+"))
    rounded = suspects.filter(pc.match_substring_regex(suspects, r"^\d([.,]\d+)?[Ee]\+(1[1-9]|[2-9]\d)$"))
    if len(rounded):
        raise InputError(
            f"{found.name} has the {role} {rounded[0].as_py()!r}, a long id that was rounded when it was "
            "taken for a number: use the original download, or keep the column as text"
        )


def _classes(found: Gathered, votes: AnswerRows, notes: list[Note]) -> tuple[str, ...]:
    if why := labels.why_not_classes(votes.text["label"], votes.text["task"].codes):
        raise InputError(
            f"the label {found.label_name} in {found.name} {why}. A vote is one choice among classes: pick "
            f"another column with {option('label')}, name another kind of answer with {option('answers')} "
            f"or, if these really are classes, list them with {option('classes')}"
        )
    spellings = list(labels.spellings(votes.text["label"]).values())
    if merged := [" = ".join(map(repr, sorted(each))) for each in spellings if len(each) > 1]:
        more = " and more" if len(merged) > 4 else ""
        notes.append(f"Took different spellings as one class: {'; '.join(merged[:4])}{more}.")
    return tuple(map(labels.class_name, spellings))


def _by_class(found: Gathered, label: Coded, classes: tuple[str, ...]) -> Coded:
    codes = labels.class_codes(label, classes)
    if (strange := codes == labels.UNKNOWN).any():
        raise InputError(
            f"{found.name} has {counted(strange.sum(), 'vote')} for "
            f"{listed(sorted(label[strange].counts()), 4)}, but the classes are {listed(classes)}; "
            f"if that means no answer, name it with {option('missing')}"
        )
    return Coded(codes, pa.array(classes, pa.large_string()))


def _note_classes(label: Coded, task: Coded, notes: list[Note]) -> None:
    classes = label.names.to_pylist()
    notes.append(Fact(_votes_by_class, (label.tally,), (tuple(classes),)))
    if ratings.look_ordered(classes, label.codes, task.codes):
        notes.append(Fact(_may_be_a_scale))


def _votes_by_class(classes: Sequence[str], votes: Ints) -> str:
    shown = [f"{listed([name])} {count:,}" for name, count in zip(classes, votes, strict=True)]
    more = f" and {len(shown) - _CLASSES_SHOWN} more classes" if len(shown) > _CLASSES_SHOWN else ""
    lone = [name for name, count in zip(classes, votes, strict=True) if count == 1]
    slip = len(lone) == 1 and votes.sum() >= labels.FEW
    odd = (
        f" Only one vote is for {listed(lone)}: if it is a slip, name it with {option('missing')}."
        if slip
        else ""
    )
    return f"Votes by class: {', '.join(shown[:_CLASSES_SHOWN])}{more}.{odd}"


def _may_be_a_scale() -> str:
    return f"Workers who disagree pick neighbouring numbers. If these are a scale, add {option('answers', 'ratings')}."


def _note_tasks_without_votes(task: Coded, tasks: pa.Array, notes: list[Note]) -> None:
    if len(task.names) == len(tasks):
        return
    names = task.in_use().names
    if len(lost := names.filter(pc.and_not(pc.not_equal(names, ""), pc.is_in(names, tasks)))):
        notes.append(Fact(_tasks_without_votes, (len(lost), lost.sort()[:_TASKS_SHOWN].to_pylist())))


def _tasks_without_votes(count: int, examples: list[str]) -> str:
    shown = listed(sorted(examples)[:_TASKS_SHOWN])
    more = f" and {count - _TASKS_SHOWN:,} more" if count > _TASKS_SHOWN else ""
    return f"Left out {counted(count, 'task')} with no votes, only blank or left-out answers: {shown}{more}."


def _about_tasks(answers: AnswerRows, tasks: pa.Array) -> tuple[pd.DataFrame, Bools]:
    """Each task's inputs, and whether it was planted."""
    planted = np.zeros(len(tasks), bool)
    if not answers.inputs and "control" not in answers.values:
        return pd.DataFrame(), planted
    place = answers.text["task"].places_in(tasks)
    kept = place >= 0
    planted[place[kept & answers.values.get("control", False)]] = True
    inputs = {
        input_name(name): cells[kept].per_group(place[kept], len(tasks)).series()
        for name, cells in answers.inputs.items()
    }
    return pd.DataFrame(inputs) if inputs else pd.DataFrame(), planted
