"""The means of several groups, whose errors are learned together.

A group's mean is that of its predictions, plus their mean error. Those errors are drawn around a line in the group's
predictions, with a spread that the groups themselves show. So a group with few sampled tasks borrows from the rest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, softmax

from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.means import DRAWS, UNSEEN, Mean, Quantities

# The prior sd of the line's slope: how far the predictions may stretch or shrink the gaps between groups.
STRETCH_SD = 0.5
# The spread between groups has a half-Cauchy prior, whose scale is this share of the sd of one task's error.
SPREAD = 0.5
_SPREADS = SPREAD * np.tan(np.pi / 2 * (np.arange(20) + 0.5) / 20)
# The variance of a group's errors starts with this many tasks at that of all.
USUAL_TASKS = 30.0
# Judges may be far off on one system. So this share of the groups have this many times the spread.
ODD_SHARE = 0.1
ODD_SPREAD = 3.0


def pooled(groups: Sequence[Quantities], basis: str, rng: np.random.Generator) -> list[Mean]:
    """No task's error may be above 1."""
    bias, squares, tasks = (np.array(each) for each in zip(*map(_sampled, groups), strict=True))
    freedom = (tasks - 1).clip(0)[:, None]
    usual = (squares.sum(axis=0) + 2 * UNSEEN / len(groups)) / (freedom.sum() + 1)
    variance = (squares + USUAL_TASKS * usual) / (freedom + USUAL_TASKS)
    predicted = np.array([group.totals.mean for group in groups])
    columns = zip(bias.T, (tasks[:, None] / variance).T, predicted.T, np.sqrt(usual), strict=True)
    expected, drawn = (
        np.stack(each, axis=-1) for each in zip(*(_errors(*column, rng) for column in columns), strict=True)
    )
    means = []
    for at, (totals, _, _) in enumerate(groups):
        share = totals.unknown / totals.tasks
        # The tasks that were not sampled have a mean error of their own, and the sampled ones may be noisy.
        own = np.sqrt(variance[at] * totals.unknown + totals.variance * (basis != "gold")) / totals.tasks
        draws = totals.mean + share * drawn[:, at] + own * rng.standard_normal(drawn[:, at].shape)
        means.append(Mean(totals.mean + share * expected[at], draws, basis))
    return means


def _sampled(group: Quantities) -> tuple[Floats, Floats, float]:
    """The mean error of its sample, the summed squares about that, and how many tasks the sample is worth."""
    _, residual, weight = group
    if not len(weight):
        return 0 * group.totals.value, 0 * group.totals.value, 0.0
    share = weight / weight.sum()
    tasks = 1 / float(share @ share)
    bias = share @ residual
    return bias, tasks * share @ (residual - bias) ** 2, tasks


def _errors(
    bias: Floats, precision: Floats, predicted: Floats, sd: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The posterior mean of each group's error, and (draw, group) draws."""
    design = np.c_[np.ones(len(bias)), predicted - predicted.mean()]
    between = (sd * _SPREADS[:, None]) ** 2
    weight = precision / (1 + between * precision)
    information = np.einsum("sg,ga,gb->sab", weight, design, design) + np.diag([1e-6, STRETCH_SD**-2])
    pull = weight * bias @ design
    line = np.linalg.solve(information, pull[..., None])[..., 0]
    fit = (pull * line).sum(axis=1) - weight @ bias**2
    chances = softmax(
        (fit - np.log1p(between * precision).sum(axis=1) - np.linalg.slogdet(information)[1]) / 2
    )
    odd = _chance_of_odd(bias - line @ design.T, precision, between)
    kept = [each * precision / (1 + each * precision) for each in (between, ODD_SPREAD**2 * between)]
    usually = (1 - odd) * kept[0] + odd * kept[1]
    expected = chances @ (usually * bias + (1 - usually) * (line @ design.T))

    spread = rng.choice(len(chances), DRAWS, p=chances)
    root = np.linalg.cholesky(np.linalg.inv(information))[spread]
    lines = line[spread] + (root @ rng.standard_normal((DRAWS, 2, 1)))[..., 0]
    variance = between[spread] * np.where(rng.random((DRAWS, len(bias))) < odd[spread], ODD_SPREAD**2, 1)
    left = 1 / (1 + variance * precision)
    own = np.sqrt(variance * left) * rng.standard_normal(left.shape)
    return expected, (1 - left) * bias + left * (lines @ design.T) + own


def _chance_of_odd(gap: Floats, precision: Floats, between: Floats) -> Floats:
    """(spread, group), from the `gap` between its sample's mean error and the line."""
    usual, odd = (
        -(gap**2 * precision / (1 + each * precision) + np.log1p(each * precision)) / 2
        for each in (between, ODD_SPREAD**2 * between)
    )
    return np.asarray(expit(logit(ODD_SHARE) + odd - usual))
