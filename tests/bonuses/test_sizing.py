"""What `bonus pilot` promises. benchmarks/bonus_pilots.py checks it against the whole fit, on many more pilots."""

import numpy as np
import pytest

from bayescrowd import InputError, bonuses
from bayescrowd.bonuses.populations import Responsive, TwoCapabilities
from bayescrowd.bonuses.states.fitting import quick_model


def test_like_workers_need_the_textbook_number_of_answers():
    size = bonuses.size_pilot(100, 10, share=0.5, population=TwoCapabilities(((0.6, 0.62),)))
    # Two proportions, one-sided at 5% with 80% power: (1.645 + 0.842)² (p₀q₀ + p₁q₁) / 0.02² under each offer.
    assert size.workers_needed == pytest.approx(2.4865**2 * (0.24 + 0.2356) / 0.02**2 / 5, rel=0.04)


@pytest.mark.slow
def test_the_workers_needed_find_the_effect_four_times_in_five():
    workers = bonuses.size_pilot(10, 5, effect=0.2, quality=0.6).workers_needed
    found = []
    for seed in range(100):
        work = bonuses.simulate(Responsive(0.6, 0.2), bonuses.pilot(workers, 5, seed=seed), seed=seed)
        draws = quick_model(bonuses.read_sequences(work), np.random.default_rng(seed)).draws
        found.append(np.quantile(np.diff(draws.marginal_quality(np.array([0.8, 0.2]), 5)), 0.05) > 0)
    assert np.mean(found) == pytest.approx(0.8, abs=0.12)  # three standard errors


@pytest.mark.parametrize("levels", ["0,1", "0,0.05,0.1"])
def test_the_three_answers_agree(levels):
    detectable = bonuses.size_pilot(200, 6, levels=levels).detectable
    size = bonuses.size_pilot(200, 6, levels=levels, effect=detectable)
    assert size.power == pytest.approx(0.8, abs=0.01) and size.workers_needed == pytest.approx(200, abs=5)


def test_a_pilot_can_be_too_small_and_an_effect_too_slight():
    size = bonuses.size_pilot(2, 2, effect=0)
    assert (size.detectable, size.workers_needed) == (None, None) and size.power < 0.06


def test_the_gain_of_a_large_pilot_nears_the_best_and_a_useless_bonus_gains_nothing(project):
    model, terms = project / "models" / "reference_workers.json", {"value_high": 0.15, "cost": 0.05}
    known = bonuses.plan(model, tasks=6, **terms)
    best = known.row("optimal")["utility"] - known.row("none")["utility"]
    size = bonuses.size_pilot(400, 6, population=model, simulations=4, **terms)
    assert size.pilots["schedule"].all() and size.gain[0] == pytest.approx(best, rel=0.1)
    assert bonuses.size_pilot(100, 6, effect=0, simulations=4, **terms).gain == (0, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"effect": 10},
        {"effect": float("nan")},
        {"quality": 70},
        {"effect": 0.1, "population": "two-capabilities"},
        {"value_high": 1, "cost": 1},
        {"effect": 0.1, "cost": 1},
    ],
)
def test_slips_are_refused(options):
    with pytest.raises(InputError):
        bonuses.size_pilot(100, 9, **options)


def test_the_command_sizes_a_pilot_without_writing_it(cli):
    line = (
        "bonus pilot --workers 60 --tasks 5 --levels 0,0.05,0.1 --effect 0.2 --value-high 1 --cost 0,0.05,0.1"
    )
    ran = cli(*line.split(), "--simulations", 2)
    needed = bonuses.size_pilot(60, 5, levels="0,0.05,0.1", effect=0.2).workers_needed
    assert ran.status == 0 and f"{needed} workers" in ran.out and "of 2 simulated" in ran.out
