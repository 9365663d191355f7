"""The default mechanism on a sharded fit. Only sums for each worker leave a shard."""

import zlib
from dataclasses import dataclass

import numpy as np

from bayescrowd.inference import Labeller, ShardedFit
from bayescrowd.inference.sharded.skill import Answered, likelihoods
from bayescrowd.logs import VoteLog
from bayescrowd.logs.sharded.reading import IN_MEMORY
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.rewards.mechanisms import DEFAULT
from bayescrowd.rewards.mechanisms.posterior import (
    AGAINST,
    Terms,
    by_votes,
    expected_skill,
    matching,
    unhedged,
)
from bayescrowd.rewards.mechanisms.scoring import (
    NO_PEERS,
    VOTES_DRAWN,
    Scored,
    Scorer,
    refusal,
    repeats,
    scored_tasks,
)
from bayescrowd.workers.skill import Held
from bayescrowd.workers.table import unerring
from bayescrowd.workers.watching import with_gold


@dataclass(frozen=True)
class _Scoring:
    labeller: Labeller
    factors: Floats
    checkable: float
    """The share of the real votes that can be checked."""
    given: Floats
    """Each label's share of the votes."""
    repeats: int

    def reference(self, log: VoteLog) -> Floats:
        return unhedged(with_gold(log, self.labeller.without_vote(log)), self.factors, Terms().sharpness)

    def __call__(self, log: VoteLog) -> Answered:
        """The real labels, then a perfect worker's so many times, and then a guesser's."""
        real = scored_tasks(log, self.checkable)[log.task]
        reference, rng = self.reference(log)[real], np.random.default_rng(zlib.crc32(log.tasks[0].encode()))
        perfect = [drawn(reference, rng) for _ in range(self.repeats)]
        guesses = [rng.choice(len(self.given), len(reference), p=self.given) for _ in range(self.repeats)]
        return Answered(log.worker[real], reference, [log.label[real], *perfect, *guesses])


def scored_in_shards(fit: ShardedFit, mechanism: str, others: bool) -> Scored:
    """`others` says whether an option was given that needs another mechanism, or the votes' times."""
    if mechanism != DEFAULT or others:
        raise InputError(
            f"a sharded fit pays by the {DEFAULT} mechanism alone, and knows no hourly pay: {IN_MEMORY}"
        )
    log, terms, census = fit.sharded_log, Terms(), fit.sharded_log.census
    known, some = log.outline.keep_tasks(log.outline.control), log.excerpt
    factors = matching(fit.fitted, some, with_gold(some, fit.labeller.without_vote(some)), terms.sharpness)
    times = min(repeats(some, VOTES_DRAWN, 20), max(1, VOTES_DRAWN // log.votes))
    shares = normalised(census.given.sum(axis=0))
    scoring = _Scoring(fit.labeller, factors, census.real[1] / census.real[0], shares, times)
    found = likelihoods(log.shards.shown("Scoring votes"), scoring)

    control = ~scored_tasks(known, scoring.checkable)[known.task]
    held = Held.of(known.worker[control], len(log.workers), scoring.reference(known)[control])
    rng = np.random.default_rng(0)
    guesses = [rng.choice(len(shares), control.sum(), p=shares) for _ in range(times)]
    on_controls = [known.label[control], *[known.gold[known.task][control]] * times, *guesses]
    raw = np.stack(
        [
            expected_skill(
                logs, lucky, held.likelihood(label)[0] if control.any() else None, found.crowd, terms
            )
            for logs, lucky, label in zip(found.logs, found.lucky, on_controls, strict=True)
        ]
    )
    scale = np.where(found.votes > 0, by_votes(raw[1 : 1 + times].mean(axis=0), found.votes), np.nan)
    scores = np.minimum(raw / scale, 1)
    scorer = Scorer(_no_other_labels, found.votes, AGAINST, NO_PEERS, matches=found.matches)
    alike = unerring(census.given, fit.survey.wrong)
    refused = refusal(bool(found.votes.any()), fit.outline.beyond_chance)
    return Scored(scorer, scores[0], refused, alike, lambda: scores[1 + times :])


def _no_other_labels(label: object) -> Floats:
    raise InputError(f"a sharded fit cannot score other labels: {IN_MEMORY}")
