import numpy as np
import pytest
from scipy.special import digamma

from bayescrowd.models import Spammer
from bayescrowd.models.steps.mixture import _trials


def test_votes_in_one_cell_count_as_a_dirichlets_expected_tables():
    rng, mixture = np.random.default_rng(0), Spammer(consistency=5).mixture(2)
    proficiency, habit = rng.random((200, 1)), rng.dirichlet([0.3, 0.3], 200)
    counts = rng.lognormal(0, 4, (400, 2))
    weights = 5 * mixture.rows(proficiency, habit).transpose(0, 2, 1).reshape(400, 2)
    expected = (weights * (digamma(weights + counts) - digamma(weights))).reshape(200, 4).sum(axis=1)
    assert _trials(mixture, proficiency, habit, counts)[1][:, 0] == pytest.approx(expected, rel=1e-5)
