"""Signs that a reading is wrong, although it gave votes."""

from collections.abc import Sequence
from itertools import combinations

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

STRICT = 0.4
"""The part of the limits that a reading gets if we chose it, rather than the user or the format."""

FEW_LOST = 8
_MOST_UNUSABLE = 0.25
_MOST_LOST = 0.4
_MOST_LOST_IF_NAMED = 0.9
_AMPLE = 20
_START = 10_000


def check_loss(
    found: Gathered, request: Request, *, given: int, kept: int, nameless: int, loss: LostAnswers
) -> None:
    """Refuse a reading that leaves out much. `given` counts answers with a task and a worker, copies too."""
    if given - kept + nameless < (2 if request.trial else FEW_LOST):
        return
    total = kept + nameless + loss.torn + loss.later
    unusable = nameless + loss.torn
    scale = request.trial or (STRICT if found.confirming and found.files > 1 else 1)
    named = request.task and request.worker and not request.trial
    # Even repeats that agree are no copies, if each file has many for every vote.
    crowded = given > (10 if named else 4) * kept * found.files
    limit = _MOST_LOST_IF_NAMED if named else scale * _MOST_LOST
    if unusable <= scale * _MOST_UNUSABLE * total and total - kept <= limit * total and not crowded:
        return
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
    """Columns that agree no more than by chance are more likely to be questions or counts than workers."""
    task = votes.text["task"]
    if not found.classes:
        _check_one_vocabulary(found, votes.text["worker"], votes.text["label"])
    if (
        found.confirming
        and not request.classes
        and len(task.names) >= _AMPLE
        and labels.kappa(votes.text["label"].codes, task.codes) < 0.1
    ):
        raise ChoiceError(
            f"the workers in {found.name} would agree no more than by chance, so they may be different questions",
            [] if request.trial else [found.confirming],
            f"name one question with {option('label')} and its worker with {option('worker')}",
        )


def _check_one_vocabulary(found: Gathered, worker: Coded, label: Coded) -> None:
    """Some workers may write yes and no where the rest write 1 and 0, which would count as disagreement."""
    if not 4 <= (classes := len(label.names)) <= _AMPLE:
        return
    # The start of a long log nearly always links all the classes, which saves a pass over the rest.
    for rows in slice(_START), slice(None):
        used = label_counts(worker.codes[rows], label.codes[rows], (len(worker.names), classes)) > 0
        linked = np.linalg.matrix_power(used.T @ used, classes)
        if linked.all():
            return
    groups = [each for each in np.unique(linked, axis=0) if each.sum() > 1 and label.tally @ each >= _AMPLE]
    if len(groups) > 1:
        ours, theirs = (listed(label.index()[each], 4) for each in groups[:2])
        raise InputError(
            f"in {found.name} some workers answer only {ours} and others only {theirs}: give their classes the "
            f"same names or, if these are all different classes, list them with {option('classes')}"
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


def check_same_tasks(found: Gathered) -> None:
    """Batches may number their tasks alike, which shows in their inputs."""
    task = found.answers.text["task"]
    label = found.answers.text["label"]
    for name, cells in found.answers.inputs.items():
        if is_shown(cells, task, label):
            raise ChoiceError(
                f"in {found.name} tasks with one id differ in {name!r}",
                [{"task": [FILE_NAME, *found.keys]}, {"task": name}, {"task": list(found.keys)}],
            )


def check_one_question(sources: Sequence[tuple[str, Coded]]) -> None:
    """Sources with no class in common asked different questions, or name the same classes differently."""
    used = {}
    for name, label in sources:
        # A few answers may lack a class by chance, and free text is refused later, for what it is.
        if label.filled.sum() >= _AMPLE and not labels.why_not_classes(label):
            used[frozenset(labels.BITS.get(each, each) for each in labels.keys(label) - {""})] = name
    for (ours, name), (theirs, other) in combinations(used.items(), 2):
        if min(len(ours), len(theirs)) > 1 and not ours & theirs:
            raise InputError(
                f"{name} and {other} have no class in common: read them one at a time, give their classes the "
                f"same names or, if they do answer one question, list all the classes with {option('classes')}"
            )
