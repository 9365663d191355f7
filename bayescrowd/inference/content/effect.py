"""What content did to a fit's labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.answers import Answers, Labelled
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats

# Content contradicts the votes if it makes them this many times less probable.
CONTRADICTION = 1.5
MOST_CONTRADICTED = 25


@dataclass(frozen=True)
class ContentEffect:
    """A *match* is the same label, or a rating within half a step. No task's own votes or gold are in its prior."""

    columns: tuple[str, ...]
    alone: float
    """The share of the tasks with votes on which the prior matches what the votes say."""
    blind: float
    """The same, for one answer to every task."""
    gain: float
    """The mean of the log of how much more probable its content makes a task's votes."""
    changed: int
    """The tasks with votes whose result no longer matches what the votes say."""
    unvoted: int
    right: float | None
    right_by_votes: float | None
    """Like `right`, the share of the check's tasks with votes that is matched. None without such tasks."""
    contradicted: tuple[str, ...]
    """The tasks whose content most contradicts their votes, from the worst."""

    @classmethod
    def of(
        cls,
        prior: ContentPrior,
        answers: Answers,
        by_votes: Labelled,
        unvoted: int,
        checked: tuple[Labelled, Floats],
    ) -> Self:
        """`checked` has the check's tasks with votes, and their validated beliefs with content and without."""
        log, belief = by_votes
        scores = prior.scores(log)
        weighing = prior.weighing
        said = answers.moments(belief)[0]
        real = ~log.control
        blind = weighing.family.belief(weighing.usual).repeat(len(belief), axis=0)
        revised = weighing.revise(belief, log.task_votes, scores)
        surprise = np.where(log.has_gold, 0, weighing.surprise(belief, scores))
        worst = np.argsort(-surprise, kind="stable")[:MOST_CONTRADICTED]
        (sample, with_content), without = checked
        return cls(
            prior.features.columns,
            float(answers.credit(weighing.alone(scores), said)[real].mean()),
            float(answers.credit(blind, said)[real].mean()),
            -float(surprise[real].mean()),
            int(((answers.credit(revised, said) == 0) & ~log.has_gold).sum()),
            unvoted,
            _right(answers, sample, with_content),
            _right(answers, sample, without),
            tuple(log.tasks[worst[surprise[worst] > np.log(CONTRADICTION)]]),
        )


def _right(answers: Answers, sample: VoteLog, belief: Floats) -> float | None:
    return float(answers.credit(belief, answers.features[sample.gold]).mean()) if len(belief) else None
