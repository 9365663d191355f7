"""A judge's skill at ratings, pairs or several labels, from people and gold and never from other judges."""

import numpy as np

from bayescrowd.answers.scales import as_voted
from bayescrowd.inference.kinds.result import MIN_GOLD, KindFit
from bayescrowd.inference.proxies.votes import judge_codes, said
from bayescrowd.numerics.arrays import Floats

# People are never taken for worse than this, since a judge's correlation with them is divided by theirs.
LEAST_RELIABILITY = 0.3


def with_judges_skill(fit: KindFit, skill: Floats) -> Floats:
    """(draw, worker), with each judge's from its correlation with gold, or else from that beside a person's."""
    if not fit.predicted:
        return skill
    proxy = fit.proxy if len(fit.sample.gold) < MIN_GOLD else None
    if proxy:
        log = proxy.sample
        people = said(log, proxy.people)
        truth = people.mean
        # People's skill is on the model's scale, and stands for their correlation with their own consensus.
        signal = _signal(truth, people.votes, proxy.regression.noise)
        reliability = max(np.sqrt(signal / (signal + proxy.regression.noise)), LEAST_RELIABILITY)
        usual = np.average(skill.mean(axis=0), weights=log.worker_votes * proxy.people)
        factor = usual / reliability * np.sqrt(truth.var(axis=0).sum() / signal)
    else:
        log = as_voted(fit.sample)
        truth = fit.answers.features[log.gold]
        factor = 1.0
    noise = np.random.default_rng(0).standard_normal(len(skill))
    found = skill.copy()
    for code in judge_codes(log):
        own = log.judge & (log.source == code)
        votes = np.flatnonzero(own[log.worker])
        correlation, error = _correlation(
            fit.answers.robust_features[log.label[votes]], truth[log.task[votes]]
        )
        error *= np.sqrt(len(votes) / max(len(np.unique(log.task[votes])), 1)) if len(votes) else 1
        found[:, own] = (factor * np.tanh(np.arctanh(correlation) + error * noise)).clip(-1, 1)[:, None]
    return found


def _signal(truth: Floats, votes: Floats, noise: float) -> float:
    total = float(truth.var(axis=0).sum())
    return max(total - noise * float(np.mean(1 / np.maximum(votes, 1))), LEAST_RELIABILITY**2 * total, 1e-12)


def _correlation(given: Floats, truth: Floats) -> tuple[float, float]:
    """Over all features, with the standard error of its inverse tanh."""
    if len(given) < 4:
        return 0.0, 1.0
    hers, theirs = ((each - each.mean(axis=0)).ravel() for each in (given, truth))
    correlation = hers @ theirs / np.sqrt((hers @ hers) * (theirs @ theirs) + 1e-24)
    return float(np.clip(correlation, -0.999, 0.999)), float((len(given) - 3) ** -0.5)
