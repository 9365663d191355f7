"""Both sides of each size at which a fit saves time, which may change only its precision."""

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.inference.engines import draws, em, gibbs
from bayescrowd.inference.posterior import sampling
from bayescrowd.models import Subtypes
from bayescrowd.models.votes import coded
from bayescrowd.numerics import bootstrap
from bayescrowd.workers import voices
from tests.crowds import codes, coin, simulate

# Half the tasks are hard for everyone.
LOG = simulate([[[0.97, 0.03], [0.65, 0.35], [0.03, 0.97], [0.35, 0.65]]] * 20, 3000, 6).log


@pytest.fixture(scope="module")
def small():
    return bc.fit(LOG, engine="map")


def test_a_large_log_gets_the_same_labels_from_map(monkeypatch):
    log = simulate([coin(0.8)] * 10, 200, 4).log
    exact = bc.fit(log)
    monkeypatch.setattr(gibbs, "MAX_WORK", 1)
    quick = bc.fit(log)
    assert (exact.engine, quick.engine) == ("gibbs", "map")
    assert quick.probabilities == pytest.approx(exact.probabilities)


def test_sharing_a_pass_among_threads_changes_no_label_and_no_score(small, monkeypatch):
    monkeypatch.setattr(em, "VOTES_A_PIECE", 5000)
    monkeypatch.setattr(voices, "ANSWERS_A_PIECE", 5000)
    shared = bc.fit(LOG, engine="map")
    assert shared.probabilities == pytest.approx(small.probabilities, abs=1e-9)
    assert shared.verdicts.account.score() == pytest.approx(small.verdicts.account.score(), abs=1e-6)


def test_fewer_passes_change_labels_little_and_too_few_are_reported(small, monkeypatch):
    monkeypatch.setattr(em, "MAX_VOTES_VISITED", 1)
    assert np.abs(bc.fit(LOG, engine="map").probabilities - small.probabilities).mean() < 0.02
    monkeypatch.setattr(em, "MAX_SLACK", 1)
    assert "em-not-converged" in set(codes(bc.fit(LOG, engine="map").warnings)) - set(codes(small.warnings))


def test_momentum_goes_further_in_the_same_passes():
    votes = em.starting_at(coded(LOG))._replace(pull=0.0)
    mixture = Subtypes().mixture(2)

    def counts(passes, momentum):
        return em.iterate(mixture, mixture.typical(len(LOG.workers)), [votes], passes, momentum)[0].counts

    end = counts(300, 0)
    assert np.abs(counts(15, 0.85) - end).sum() < 0.8 * np.abs(counts(15, 0) - end).sum()


def test_few_draws_give_intervals_of_the_same_width(small, monkeypatch):
    monkeypatch.setattr(sampling, "CELLS_DRAWN", 1)
    monkeypatch.setattr(draws, "MAX_CONFUSION_CELLS", 1)
    large = bc.fit(LOG, engine="map")
    assert (large.posterior["posterior"].sizes["draw"], "confusion" in large.posterior["posterior"]) == (
        10,
        False,
    )
    widths = [fit.workers.eval("skill_high - skill_low").mean() for fit in (small, large)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_bundles_of_tasks_give_the_same_intervals(small, monkeypatch):
    bundled = bc.estimate(small).agreement.eval("high - low")[0]
    monkeypatch.setattr(bootstrap, "BUNDLES", 3000)
    assert bc.estimate(small).agreement.eval("high - low")[0] == pytest.approx(bundled, rel=0.2)
