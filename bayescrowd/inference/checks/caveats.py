"""Reasons to doubt a fit."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bayescrowd.answers import Labelled
from bayescrowd.inference.checks.diagnostics import MAX_R_HAT, MIN_ESS, Convergence
from bayescrowd.inference.checks.scores import credit
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.options import option
from bayescrowd.models.votes import coded, vote_shares
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.shards import Shards

# From this share of rejected votes, the labels are learned again without them. It is said if that share changes.
REJECTED_VOTES = 0.2
OVERTURNED = 0.15


def on_the_log(log: WholeLog, beyond_chance: bool) -> Iterator[Caveat]:
    if log.census.checkable_tasks < 0.1 * log.census.tasks and len(log.gold_tasks.tasks) < 10:
        yield Caveat(
            "one-vote",
            "Nearly every task has one vote, so workers cannot be checked against one another: confidences and "
            "accuracies are mostly the prior's guess. Collect three votes on some tasks, or add gold.",
        )
    elif not beyond_chance:
        yield Caveat(
            "no-agreement",
            "These workers agree no more than guessers would, or the log is too small to tell, so trust neither the "
            "labels nor their confidence. Check the instructions, or collect more votes.",
        )


def against_majority(labelled: Labelled) -> Ints:
    """(voted, labelled): the real tasks on which most votes agree."""
    log, probabilities = labelled
    shares = vote_shares(coded(log))
    clear = (shares.max(axis=1) > 0.5) & ~log.control
    classes = len(log.classes)
    cells = shares.argmax(axis=1)[clear] * classes + probabilities.argmax(axis=1)[clear]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def on_majorities(table: Ints, classes: tuple[str, ...]) -> Iterator[Caveat]:
    """Signs that the labels have collapsed into one class, or that classes have changed places."""
    majority = table.sum(axis=1)
    ours = table.sum(axis=0)
    commonest = int(ours.argmax())
    others = majority.sum() - majority[commonest]
    if others >= max(10, 0.05 * majority.sum()) and ours.sum() - ours[commonest] <= 0.05 * others:
        yield Caveat(
            "collapsed",
            f"The fit has collapsed: it labels nearly every task {classes[commonest]!r}, though on {others:,} "
            "tasks most votes say otherwise. Check some of them, and give the answers as gold.",
        )
        return
    for voted, labelled in enumerate(table.argmax(axis=1)):
        if voted < labelled and table[labelled].argmax() == voted and majority[[voted, labelled]].min() >= 5:
            yield Caveat(
                "swapped-classes",
                f"Classes seem to be swapped: tasks that most workers call {classes[voted]!r} are labelled "
                f"{classes[labelled]!r}, and the reverse. Check any gold, and some of these tasks.",
            )


def on_rejected(log: WholeLog, labeller: Labeller, labelled: Shards[Labelled]) -> Iterator[Caveat]:
    """Whether rejected work decides many labels. `log` may go on with earlier batches."""
    votes = log.total(_count_rejected)
    if not REJECTED_VOTES * log.census.votes <= votes < log.census.votes:
        return
    without = labeller.learner.learn(log.map(_without_rejected)).labeller
    changed, compared = labelled.total(partial(_changed, without))
    if changed > max(10, OVERTURNED * compared):
        yield Caveat(
            "few-accounts",
            f"{changed:,} labels would change without the {votes:,} votes that were rejected. Leave those votes "
            "out, or let a check decide.",
        )


def _count_rejected(log: VoteLog) -> int:
    return int(log.rejected.sum())


def _without_rejected(log: VoteLog) -> VoteLog:
    return log.keep_votes(~log.rejected)


def _changed(labeller: Labeller, labelled: Labelled) -> tuple[int, int]:
    rest = _without_rejected(labelled.log)
    compared = (rest.task_votes > 0) & ~rest.has_gold
    differs = labeller.label(rest).argmax(axis=1) != labelled.belief.argmax(axis=1)
    return int((compared & differs).sum()), int(compared.sum())


def on_gold(from_votes: Floats, gold: Ints) -> Iterator[Caveat]:
    """Gold that is far from what the votes say is more often another batch's than a sign of a misled crowd."""
    if not len(gold):
        return
    expected = from_votes.max(axis=1).mean()
    found = credit(from_votes, gold).mean()
    if expected - found >= max(0.15, 3 * np.sqrt(expected * (1 - expected) / len(gold))):
        yield Caveat(
            "gold-disagrees",
            "The gold disagrees with the workers far more often than their agreement leads us to expect. Gold "
            "overrules the votes, so check that it is for this batch's tasks.",
        )


def on_reused_ids(log: VoteLog, earlier: VoteLog) -> Iterator[Caveat]:
    if shared := int(log.tasks.isin(earlier.tasks).sum()):
        yield Caveat(
            "reused-task-ids",
            f"{shared:,} of these tasks have the id of one in the earlier fit, but other votes. They were taken as "
            f"different tasks. If they are the same, give both logs to one fit in place of {option('prior')}.",
        )


def on_selection(unseen: float) -> Caveat:
    rest = (
        f" People saw hardly any like {unseen:.0%} of the tasks, so nothing shows how the judges do on those."
    )
    return Caveat(
        "people-not-random",
        "The tasks that people saw are no random sample, so estimates weigh them to match the rest."
        f"{rest * (unseen >= 0.01)} Have people vote on some random tasks too.",
    )


def on_unused_content() -> Caveat:
    return Caveat(
        "content-not-used",
        "The content was not used. It needs 20 tasks with people's votes or with gold to learn from, since from "
        "judges alone it would learn their errors again. Fill in `check.csv` and give it as gold.",
    )


def on_one_model(name: str) -> Caveat:
    return Caveat(
        "too-sure",
        f"The {name} model alone is usually too sure of its labels, since workers tend to err on the "
        f"same tasks. {option('model', 'auto')} allows for that, and so does a check.",
    )


def on_em(converged: bool) -> Iterator[Caveat]:
    if not converged:
        yield Caveat(
            "em-not-converged",
            "Expectation-maximisation was still moving when it had used its passes: the votes leave room for more "
            "than one account of the workers. Gold or more votes a task would settle it.",
        )


def on_sampling(checks: Convergence) -> Iterator[Caveat]:
    if checks.r_hat > MAX_R_HAT:
        yield Caveat(
            "chains-disagree",
            f"Separate runs of the sampler gave different answers (R-hat {checks.r_hat:.3f}, which should be "
            "under 1.05), so the workers' intervals are rough. Gold or more "
            f"votes a task would settle it, and more {option('draws')} may.",
        )
    elif checks.ess < MIN_ESS:
        yield Caveat(
            "few-effective-draws",
            f"The sampler moved slowly (its draws are worth {checks.ess:.0f} independent ones, where 100 are "
            f"needed), so the ends of workers' intervals are rough. Ask for more {option('draws')}.",
        )
    if checks.divergences:
        yield Caveat(
            "divergences",
            f"NUTS stumbled on {checks.divergences} draws (divergences), so it may have missed part of the posterior.",
        )
