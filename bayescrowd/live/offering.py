"""Learning from a batch's own pilot when a bonus pays."""

from dataclasses import replace

import numpy as np

from bayescrowd.bonuses.grades import later_grades
from bayescrowd.bonuses.logged import sequences_of
from bayescrowd.bonuses.planning import heuristics
from bayescrowd.bonuses.planning.comparison import judged
from bayescrowd.bonuses.planning.schedule import constant
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.fitting import quick_model
from bayescrowd.bonuses.states.model import Parameters, StateModel
from bayescrowd.inference import Fitted
from bayescrowd.live.offers import PILOT_CHANCE, PILOT_WORKERS, Offers, Schedule
from bayescrowd.logs import VoteLog
from bayescrowd.logs.batches.history import History
from bayescrowd.logs.batches.job import Terms
from bayescrowd.numerics.arrays import Floats

# The states are fitted again when the pilot's answers have grown by this share.
GROWTH = 0.15
_DRAWS = 200


class Offering:
    """It keeps the last fit of the workers' states."""

    def __init__(self, terms: Terms, seed: int) -> None:
        self._session = terms.session or 0
        self._stakes = terms.bonus_cost and Stakes(
            float(terms.value_high or 0), 0.0, (0.0, float(terms.bonus_cost))
        )
        self._seed = seed
        self._answers = 0
        self._model: StateModel | None = None
        self._offers = Offers()

    def offers(self, fit: Fitted, log: VoteLog, history: History) -> Offers:
        """`log` may have later votes than the fit."""
        if not self._stakes or "offer_chance" not in fit.log.details:
            return self._offers
        answers = int((fit.log.details["offer_chance"] == PILOT_CHANCE).sum())
        if answers >= max(PILOT_WORKERS * self._session / 2, (1 + GROWTH) * self._answers):
            self._answers = answers
            self._model = quick_model(sequences_of(fit), np.random.default_rng(self._seed))
            self._offers = _planned(self._model, self._stakes, self._session)
        if not (self._model and self._offers.schedule):
            return self._offers
        beliefs = _beliefs(self._model.estimate, fit, log, history, self._session)
        return replace(self._offers, schedule=replace(self._offers.schedule, beliefs=beliefs))


def _planned(model: StateModel, stakes: Stakes, tasks: int) -> Offers:
    """Q-MDP, which needs only a belief and so takes grades of any strength."""
    point = model.estimate
    schedules = {
        "none": constant(0, tasks, model.levels),
        "ours": heuristics.unrolled(heuristics.q_mdp(point, stakes, tasks), point, tasks, model.levels),
    }
    outcomes = judged(schedules, model, model.possibilities.thinned(_DRAWS), stakes, tasks)
    gains = outcomes["ours"].honest.utility - outcomes["none"].honest.utility
    chance = float((gains > 1e-9 * stakes.scale).mean())
    values = heuristics.visible_values(point, stakes.thrifty_rewards(point), tasks)
    # The choice is made again at each refit, so it need not be as sure as for a plan that is followed for good.
    pays = chance > 0.5 and gains.mean() > 0
    return Offers(Schedule(point.initial, point.transition, values) if pays else None, chance)


def _beliefs(
    model: Parameters, fit: Fitted, log: VoteLog, history: History, session: int
) -> dict[str, tuple[int, Floats]]:
    """For each worker in mid-session. Grades firm up as others vote, so all of hers are read again."""
    working = [each for each in history.workers.values() if 0 < each.answers < session and not each.finished]
    hers = np.asarray(log.workers.isin([worker.name for worker in working]))[log.worker]
    grades = dict(zip(log.details["assignment"][hers], later_grades(fit, log, hers), strict=True))
    beliefs = {}
    for worker in working:
        belief = model.initial
        tasks = [lease.given for lease in worker.leases if not lease.skipped]
        for given in tasks:
            high = model.high_quality[int(given.offer)]
            grade = grades.get(given.id, 0.5)
            belief = belief @ model.transition[int(given.offer)] * (grade * high + (1 - grade) * (1 - high))
            belief /= belief.sum()
        beliefs[worker.name] = len(tasks), belief
    return beliefs
