"""The Gibbs sampler against the PyMC statement.

Compiling the statement for NUTS takes minutes. So its density is evaluated uncompiled and held to the
kernels', and the posterior of that density is found by importance sampling, which shares no step with Gibbs.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bayescrowd import bonuses
from bayescrowd.bonuses.states import gibbs
from bayescrowd.bonuses.states.estimate import estimate
from bayescrowd.bonuses.states.model import m_step, prior, stacked
from bayescrowd.bonuses.states.recursions import filtered


@pytest.fixture(scope="module")
def sequences(reference):
    """Unequal lengths, some uncertain grades, and some answers that share a step."""
    table = bonuses.simulate(reference, bonuses.pilot(8, 8, share=0.4))
    whole = bonuses.read_sequences(table.sample(frac=0.8, random_state=0))
    unsure = np.where(np.arange(len(whole.step)) % 3, whole.quality, 0.15 + 0.7 * whole.quality)
    shared = (
        (whole.step % 3 == 0)
        & (np.diff(whole.step, prepend=0) == 1)
        & (np.roll(whole.bonus, 1) == whole.bonus)
    )
    assert shared.any()
    return replace(whole, quality=unsure, step=whole.step - shared)


def from_prior(states, count, rng):
    gammas = [rng.standard_gamma(weights, (count, *weights.shape)) for weights in prior(2, states)]
    return [m_step(*draw) for draw in zip(*gammas, strict=True)]


@pytest.mark.parametrize("states", [2, 3])
def test_the_statement_is_the_kernels_likelihood_times_the_prior(sequences, states):
    from pymc.model.transform.conditioning import remove_value_transforms

    density = remove_value_transforms(bonuses.pymc_model(sequences, states)).compile_logp(mode="FAST_COMPILE")
    for model in from_prior(states, 10, np.random.default_rng(0)):
        high = model.high_quality
        rows = model.initial, model.transition, np.stack([1 - high, high], axis=-1)
        log_prior = sum(
            stats.dirichlet.logpdf(row[index], weights[index])
            for row, weights in zip(rows, prior(2, states), strict=True)
            for index in np.ndindex(row.shape[:-1])
        )
        assert density(model._asdict()) == pytest.approx(
            log_prior + filtered(sequences.rows, *model)[0].sum()
        )


def test_gibbs_draws_from_that_posterior(sequences):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    proposed = from_prior(2, 150_000, rng)
    weights = np.exp([filtered(sequences.rows, *model)[0].sum() for model in proposed])
    weights /= weights.sum()
    assert 1 / (weights**2).sum() > 500
    ours = gibbs.sample(sequences.rows, estimate(sequences, 2, 4, rng), seed=0).draws.in_order()
    for draws, values in zip(ours, stacked(proposed).in_order(), strict=True):
        for power in 1, 2:
            exact = np.tensordot(weights, values**power, 1)
            variance = np.tensordot(weights**2, (values**power - exact) ** 2, 1)
            error = np.sqrt(variance + array_stats.mcse(draws**power, chain_axis=0, draw_axis=1) ** 2)
            assert (abs((draws**power).mean(axis=(0, 1)) - exact) < 4 * error).all()
