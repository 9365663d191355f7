"""The engine is an approximation, so these bound how far it is from its PyMC statement on small, awkward logs."""

import numpy as np
import pytest

import bayescrowd as bc
from tests.ordinary.crowds import pairs, ratings, several
from tests.ordinary.design import Design
from tests.ordinary.trial import against_nuts, fit_of

AWKWARD = {
    ratings: {"runs", "skew", "guessers"},
    pairs: {"six workers", "tastes", "close items", "ties"},
    several: {"one busy worker", "a rare box", "a harder batch"},
}


@pytest.mark.parametrize(
    "kind",
    [pairs, *(pytest.param(kind, marks=pytest.mark.slow) for kind in (ratings, several))],
    ids=lambda kind: kind.__name__,
)
def test_the_default_is_near_nuts_which_changes_no_label(kind, tmp_path):
    rng = np.random.default_rng(0)
    made = kind(Design.drawn(AWKWARD[kind], 120, rng), rng)
    default = fit_of(made, draws=250)
    fit_of(made, engine="nuts", chains=2, draws=300).save(tmp_path)
    exact = bc.load(tmp_path)
    assert (exact.summary()["engine"], exact.approximate) == ("nuts", False)
    assert exact.belief == pytest.approx(default.belief)
    # In posterior sds. About 0.1 of that is Monte Carlo error.
    found = against_nuts(made, default, exact)
    assert found["distance"] < 0.5
    # The default tempers the evidence on ticks, and so is wider. For pairs it is narrower, at 0.73 with a Monte Carlo
    # error of 0.11, since NUTS seldom visits the long tail of the scores' scale.
    assert (0.4 if kind is pairs else 0.7) < found["sd"] < (1.7 if kind is several else 1.3)
    ours, theirs = (fit.worker_draws["skill"] for fit in (default, exact))
    assert np.sqrt(np.mean((ours.mean(axis=0) - theirs.mean(axis=0)) ** 2 / theirs.var(axis=0))) < 1
