"""The default mechanism: the chance that a worker was trying, times her skill if she was, as her account has them."""

from functools import partial

import numpy as np

from bayescrowd.answers import answers_of
from bayescrowd.answers.classes import likeliest
from bayescrowd.inference import Fit, Fitted
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import ROUTED_TURN
from bayescrowd.logs.voters import ring_shares
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.rewards.mechanisms.scoring import Scorer, real_labels, vote_mean
from bayescrowd.workers.account import Account, Strategy

MOST_FLATTERY = 1.25
_AGAINST = "what the other workers said"
_UNSCORED = "they repeat a model's"


def posterior(fit: Fitted) -> Scorer:
    verdicts = fit.verdicts
    account = verdicts.latest
    votes = fit.whole.census.worker_votes
    shares = fit.class_shares if isinstance(fit, Fit) else None
    perfect = _perfect_score(fit, account) if isinstance(fit, Fit) else 1.0
    perfect *= _flattery(fit, account)
    # The accounts of a ring share one score.
    part = np.where(fit.own_votes.judge, np.nan, ring_shares(fit.own_votes))

    def scores(judged: Account) -> Floats:
        return np.asarray(np.minimum(judged.score(shares) / perfect, 1) * part)

    def rule(strategy: Strategy) -> Floats:
        if strategy is not real_labels:
            return scores(account.had_she(strategy))
        own = scores(account) * ~verdicts.not_trying * account.agree
        # The crowd that such a worker is held against may be what is wrong.
        return np.where(verdicts.flag == "alike", np.maximum(own, _middle(own)), own)

    # Where her answers could not be checked, she is paid as her crowd is. So her score stands for all of them.
    return Scorer(rule, votes, _AGAINST, _UNSCORED)


def _flattery(fit: Fitted, account: Account) -> float:
    """A batch stops asking once workers agree, which makes them look better. Its first two votes a task do not."""
    if ROUTED_TURN not in fit.whole.outline.details:
        return 1.0
    unbiased = Account.of(fit.own_votes.map(_first_two))
    return (
        float(np.clip(account.middle_skill / unbiased.middle_skill, 1, MOST_FLATTERY))
        if unbiased.agree
        else 1.0
    )


def _first_two(log: VoteLog) -> VoteLog:
    return log.keep_votes(~(log.details[ROUTED_TURN] > 2).to_numpy())


def _middle(scores: Floats) -> float:
    paid = scores[scores > 0]
    return float(np.median(paid)) if len(paid) else 0.0


def _perfect_score(fit: Fit, account: Account) -> float:
    """What a worker who gave the final labels would get. It is well under 1 if a class is too rare to show her."""
    labels = partial(_labels_by, fit.learned) if fit.learned else partial(_own_labels, fit.probabilities)
    scores = account.had_she(labels).score(fit.class_shares)
    counted = fit.whole.census.worker_votes * ~account.not_trying * ~fit.own_votes.judge
    return max(vote_mean(counted + 1e-9, scores), account.middle_skill)


def _labels_by(labeller: Labeller, log: VoteLog) -> Ints:
    return _own_labels(labeller.label(log), log)


def _own_labels(belief: Floats, log: VoteLog) -> Ints:
    return likeliest(answers_of(log).settled(log, belief)).astype(np.int32)[log.task]
