"""Signs that a reading is wrong, although it gave votes."""

import numpy as np

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded, pairs
from bayescrowd.logs.reading.request import FILE_NAME, ChoiceError, LossError, Request
from bayescrowd.logs.reading.votes.rows import AnswerRows, Gathered
from bayescrowd.logs.reading.votes.sifting import LostAnswers
from bayescrowd.logs.votelog import label_counts
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

FEW_LOST = 8
_MOST_UNUSABLE = 0.25
_MOST_LOST = 0.4
_MOST_LOST_IF_NAMED = 0.9
_AMPLE = 20
_START = 10_000


def check_loss(
    found: Gathered, request: Request, *, given: int, kept: int, nameless: int, loss: LostAnswers
) -> float:
    """The share of answers lost, if it is not too much. `given` counts answers with a task and a worker, copies too."""
    total = kept + nameless + loss.torn + loss.later
    named = request.task and request.worker
    # Even repeats that agree are no copies, if each file has many for every vote.
    crowded = given > (10 if named else 4) * kept * found.files
    lost = 1 - kept / max(total, 1)
    too_much = (
        lost > (_MOST_LOST_IF_NAMED if named else _MOST_LOST) or nameless + loss.torn > _MOST_UNUSABLE * total
    )
    if given - kept + nameless < FEW_LOST or not (too_much or crowded):
        return lost
    doubt = f"only {kept:,} of the {given + nameless:,} answers in {found.name} would count, because"
    if nameless > loss.torn + loss.later:
        cure = f"name their columns with {option('task')} and {option('worker')}, or leave such rows out"
        raise LossError(f"{doubt} many have no task or no worker", [], f"{cure} with {option('where')}")
    raise LossError(
        f"{doubt} the same worker seems to answer the same task again and again",
        [],
        f"name the columns that tell them apart with {option('task')} and {option('worker')}, pick rows with "
        f"{option('where')}, or mark models with {option('judges')}",
    )


def check_agreement(found: Gathered, votes: AnswerRows, request: Request) -> None:
    """Columns that agree no more than by chance are more likely to be questions than workers."""
    task = votes.text["task"]
    label = votes.text["label"]
    for role, most in ("source", 256), ("worker", _AMPLE):
        if role in votes.text and not found.classes and 4 <= len(label.names) <= most:
            _check_one_vocabulary(found, role, votes.text[role], label)
    if (
        found.unnamed
        and len(task.names) >= _AMPLE
        and not request.classes
        and labels.kappa(label.codes, task.codes) < 0.1
        and not labels.are_close(label, task.codes)
    ):
        raise ChoiceError(
            f"the workers in {found.name} would agree no more than by chance, so they may be different questions",
            [{"label": name} for name in votes.text["worker"].counts()],
            f"if each column is a worker's, list them all with {option('label')}; if not, name one question with "
            f"{option('label')} and the workers' column with {option('worker')}",
        )


def _check_one_vocabulary(found: Gathered, role: str, owner: Coded, label: Coded) -> None:
    """Some workers or files may write yes and no where the rest write 1 and 0, which would count as disagreement."""
    classes = len(label.names)
    # The start of a long log nearly always links all the classes, which saves a pass over the rest.
    for rows in slice(_START), slice(None):
        used = label_counts(owner.codes[rows], label.codes[rows], (len(owner.names), classes)) > 0
        linked = np.linalg.matrix_power(used.T @ used, classes)
        if linked.all():
            return
    groups = [each for each in np.unique(linked, axis=0) if each.sum() > 1 and label.tally @ each >= _AMPLE]
    if len(groups) > 1:
        ours, theirs = (listed(label.index()[each], 4) for each in groups[:2])
        raise InputError(
            f"in {found.name} some {role}s have only {ours} and others only {theirs}, with no class in common: give "
            f"their classes the same names or, if these are all different classes, list them with {option('classes')}"
        )


def is_shown(cells: Coded, task: Coded, label: Coded) -> bool:
    """Whether a column that differs within tasks is a text that workers were shown, and did not write.

    Each of its values then comes to several workers, who do not all answer alike.
    """
    used = np.count_nonzero(cells.tally)
    if not len(task.names) / 2 < used <= len(cells) / 1.5 or not cells.varies_within(task.codes):
        return False
    texts = cells.in_use().index()
    wordy = texts.str.contains(r"[^\W\d]{2}\S* \S+ |\.[a-zA-Z]\w{2,3}$").mean() > 0.5
    split = len(np.unique(pairs(task.codes, cells.codes)[cells.filled])) > 1.3 * len(task.names)
    common = cells.tally.max() > len(cells) / 4
    return bool(wordy and split and not common and label.varies_within(cells.codes))


def check_tasks(found: Gathered, batches: bool) -> None:
    """What workers were shown tells if batches number their tasks alike, or if each vote has an id of its own."""
    task, worker, label = (found.answers.text[role] for role in ("task", "worker", "label"))
    inputs = found.answers.inputs
    for name in inputs if batches else ():
        if is_shown(inputs[name], task, label):
            raise ChoiceError(
                f"in {found.name} tasks with one id differ in {name!r}",
                [{"task": [FILE_NAME, *found.keys]}, {"task": name}, {"task": list(found.keys)}],
            )
    shown = {column: inputs[name] for name, column in found.shown.items() if name in inputs}
    if not (shown and found.keys) or len(task.names) < 0.9 * len(task):
        return
    same = Coded.joined(list(shown.values()))
    once_each = len(np.unique(pairs(same.codes, worker.codes))) > 0.95 * len(task)
    if once_each and max(10, len(task) / 50) <= len(same.names) <= len(task) / 1.5:
        telling = [column for column, cells in shown.items() if len(cells.in_use().names) == len(same.names)]
        raise ChoiceError(
            f"in {found.name} every vote would be on a task of its own, though several workers were shown the same",
            [{"task": telling[:1] or list(shown)}],
            f"confirm the ids with {option('task', found.keys[0])}",
        )
