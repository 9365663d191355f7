import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayescrowd.inference.checks.diagnostics import worst


@pytest.mark.parametrize("draws", [51, 250])
@pytest.mark.parametrize("memory", [-0.3, 0, 0.6, 0.95])
@pytest.mark.parametrize("fault", ["none", "apart", "wider", "tied"])
def test_the_checks_are_those_of_arviz(draws, memory, fault):
    values = lfilter([1], [1, -memory], np.random.default_rng(0).standard_normal((4, draws, 5)), axis=1)
    values[0] = {"apart": values[0] + 2, "wider": values[0] * 3}.get(fault, values[0])
    values = values.round() if fault == "tied" else values
    found, axes = worst([values, np.ones((4, draws))]), {"chain_axis": 0, "draw_axis": 1}
    assert found.r_hat == pytest.approx(array_stats.rhat(values, **axes).max())
    # ArviZ adds one more lag, where the sum is cut off.
    assert found.ess == pytest.approx(array_stats.ess(values, **axes).min(), rel=0.1)
