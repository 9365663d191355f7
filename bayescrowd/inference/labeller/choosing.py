"""Which learner suits a log of classes, and the logs that none does."""

from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.logs.votelog import CLASSES, KIND_NAMES, VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.models import GoldModel, Spammer, WorkerModel
from bayescrowd.models.gold import PATTERNS
from bayescrowd.models.votes import MAX_MATRIX_CELLS

MAX_PROBABILITIES = 200_000_000
# With this many classes, matrices that have this many cells for each vote would learn nothing, and only take time.
MANY_CLASSES = 30
CELLS_A_VOTE = 20


def check_classes(log: VoteLog, what: str) -> None:
    if log.answers != CLASSES:
        raise InputError(f"{what} is only for classes, and these answers are {KIND_NAMES[log.answers]}")


def check_log(log: WholeLog, in_memory: bool = True) -> None:
    classes = len(log.classes)
    if classes < 2:
        raise InputError(f"the log has one class only; name the others with {option('classes')}")
    if not log.census.real_tasks:
        raise InputError("every task is a control question, so there is nothing to label")
    if in_memory and log.census.tasks * classes > MAX_PROBABILITIES:
        raise InputError(
            f"tasks times classes may be at most {MAX_PROBABILITIES:,}: fit a part of the tasks at a time"
        )
    if log.judge.any() and classes**2 > MAX_MATRIX_CELLS:
        raise InputError(f"a log with judges may have at most {int(MAX_MATRIX_CELLS**0.5):,} classes")


def check_matrices(log: WholeLog) -> None:
    if _cells(log) > MAX_MATRIX_CELLS:
        raise InputError(
            f"{len(log.workers):,} workers with {len(log.classes):,} classes are too many for this model or engine "
            f"(workers times classes squared may be at most {MAX_MATRIX_CELLS:,}): use the default ones"
        )


def _cells(log: WholeLog) -> int:
    return len(log.workers) * len(log.classes) ** 2


def learner_for(log: WholeLog, model: WorkerModel | None, alone: bool, gold_model: GoldModel) -> Learner:
    """With no model, the default for this log."""
    if model is not None:
        check_matrices(log)
        return Learner(model, alone, gold_model=gold_model)
    too_few_votes = len(log.classes) >= MANY_CLASSES and _cells(log) > CELLS_A_VOTE * log.census.votes
    if not too_few_votes and _cells(log) <= MAX_MATRIX_CELLS:
        return Learner(gold_model=gold_model)
    if changed := [name for name in PATTERNS if getattr(gold_model, name) != getattr(GoldModel, name)]:
        raise InputError(
            f"with {len(log.classes):,} classes for these votes, gold learns no patterns of mistakes, so "
            f"{option('gold_model')} cannot set `{changed[0]}`"
        )
    return Learner(Spammer(), matrices=False, gold_model=gold_model)
