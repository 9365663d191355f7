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
            "Nearly every task has only one vote, so confidences and workers' accuracies are mostly guesses. "
            "Collect three votes on some tasks, or give some known answers as gold.",
        )
    elif not beyond_chance:
        yield Caveat(
            "no-agreement",
            "Do not trust these labels: the workers agree no more than guessers would, or there are too few votes "
            "to tell. Check your instructions, or collect more votes.",
        )


def against_majority(labelled: Labelled) -> Ints:
    """(voted, labelled): the real tasks on which most votes agree."""
    log, probabilities = labelled
    shares = vote_shares(coded(log))
    classes = len(log.classes)
    task, voted = np.divmod(np.flatnonzero(shares > 0.5), classes)
    cells = (voted * classes + probabilities.argmax(axis=1)[task])[~log.control[task]]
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
            f"Nearly every task is labelled {classes[commonest]!r}, though most votes say otherwise on {others:,} "
            "of them. Answer some of those tasks yourself, and give the answers as gold.",
        )
        return
    for voted, labelled in enumerate(table.argmax(axis=1)):
        if voted < labelled and table[labelled].argmax() == voted and majority[[voted, labelled]].min() >= 5:
            yield Caveat(
                "swapped-classes",
                f"Two classes seem swapped: tasks that most workers call {classes[voted]!r} are labelled "
                f"{classes[labelled]!r}, and the reverse. Look at some of these tasks, and check any gold.",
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
            f"{changed:,} labels would change without the {votes:,} rejected votes. Leave those votes out, or fill "
            "in `check.csv` and give it as gold to see which labels are right.",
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
            "Your gold answers disagree with the workers far more often than expected. Gold overrules the votes, "
            "so check that it is for this batch's tasks.",
        )


def on_reused_ids(log: VoteLog, earlier: VoteLog) -> Iterator[Caveat]:
    if shared := int(log.tasks.isin(earlier.tasks).sum()):
        yield Caveat(
            "reused-task-ids",
            f"{shared:,} tasks share an id with the earlier fit but have other votes, so they count as new tasks. "
            f"If they are the same tasks, fit both logs together, without {option('prior')}.",
        )


def on_selection(unseen: float) -> Caveat:
    rest = f" Nothing shows how the judges do on {unseen:.0%} of the tasks."
    return Caveat(
        "people-not-random",
        "People did not see a random sample of the tasks, so the estimates may be off."
        f"{rest * (unseen >= 0.01)} Have people vote on some random tasks too.",
    )


def on_unused_content() -> Caveat:
    return Caveat(
        "content-not-used",
        "The tasks' content was not used, since fewer than 20 tasks have gold or a person's vote to learn from. "
        "Fill in `check.csv` and give it as gold.",
    )


def on_unvoted(log: VoteLog, by_content: bool) -> Iterator[Caveat]:
    if unvoted := int((~log.voted & ~log.has_gold).sum()):
        basis = "rest on their content alone, and can be too sure" if by_content else "are only guesses"
        yield Caveat(
            "unvoted-tasks",
            f"Nobody voted on {unvoted:,} of the {len(log.tasks):,} tasks, so their labels {basis}. "
            "In `labels.csv` they have 0 `votes`.",
        )


def on_one_model(name: str) -> Caveat:
    return Caveat(
        "too-sure",
        f"The confidences are probably too high, since the {name} model ignores that workers err on the same "
        f"tasks. Use {option('model', 'auto')}, or fill in `check.csv` and give it as gold.",
    )


def on_em(converged: bool) -> Iterator[Caveat]:
    if not converged:
        yield Caveat(
            "em-not-converged",
            "The votes do not settle which workers are the reliable ones, so close labels could go either way. "
            "Collect more votes a task, or give some known answers as gold.",
        )


def on_sampling(checks: Convergence) -> Iterator[Caveat]:
    if checks.r_hat > MAX_R_HAT:
        yield Caveat(
            "chains-disagree",
            "Repeated runs of the calculation gave different answers, so the ranges for workers' skill are rough, as "
            "are the labels if the model is your own. Collect more votes a task, give some gold, or raise "
            f"{option('draws')}.",
        )
    elif checks.ess < MIN_ESS:
        yield Caveat(
            "few-effective-draws",
            f"The ranges for workers' skill are rough, since the calculation was too short. Raise {option('draws')}.",
        )
    if checks.divergences:
        yield Caveat(
            "divergences",
            f"The ranges may be too narrow, since the sampler failed on {checks.divergences} of its steps "
            "(divergences). Use the default model and engine, or give your own model tighter priors.",
        )
