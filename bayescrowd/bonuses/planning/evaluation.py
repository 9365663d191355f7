"""What a schedule earns: exactly, node by node, under each of many models."""

from typing import NamedTuple

import numpy as np

from bayescrowd.bonuses.planning.schedule import Schedule
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel


class Totals(NamedTuple):
    """Expected totals for one worker, each (models,)."""

    utility: Floats
    bonuses_paid: Floats
    high_quality: Floats
    bonus_cost: Floats

    def less(self, lost: Floats, stakes: Stakes) -> "Totals":
        """The totals when `lost` (models, offers) more tasks are of low quality and earn no bonus."""
        saved = lost @ stakes.costs
        return Totals(
            self.utility - lost.sum(axis=1) * (stakes.value_high - stakes.value_low) + saved,
            self.bonuses_paid - lost @ stakes.pays,
            self.high_quality - lost.sum(axis=1),
            self.bonus_cost - saved,
        )


def evaluate(schedule: Schedule, models: Parameters, stakes: Stakes, gaming: bool = False) -> Totals:
    """With `gaming`, the worker knows the schedule and her state, and fails whenever that earns her more."""
    costs = np.array(stakes.costs)
    # What a task adds to each total, by bonus and quality.
    gains = np.zeros((len(costs), 2, 4))
    gains[:, 0, 0] = stakes.value_low
    gains[:, 1] = np.c_[stakes.value_high - costs, stakes.pays, np.ones(len(costs)), costs]
    return Totals(*_totals(schedule.nodes, schedule.backwards, schedule.start, *models, gains, gaming).T)


def evaluate_random(models: Parameters, stakes: Stakes, tasks: int) -> Totals:
    """The outcome when every task's offer is drawn evenly from the levels."""
    costs = np.array(stakes.costs)
    belief = models.initial
    high = np.zeros(models.high_quality.shape[:2])
    for _ in range(tasks):
        moved = np.einsum("ki,kaij->kaj", belief, models.transition) / len(costs)
        high += (moved * models.high_quality).sum(axis=-1)
        belief = moved.sum(axis=1)
    good = high.sum(axis=1)
    utility = stakes.value_high * good + stakes.value_low * (tasks - good) - high @ costs
    return Totals(utility, high @ stakes.pays, good, high @ costs)


@kernel
def _totals(
    nodes: Ints,
    backwards: Ints,
    start: int,
    initial: Floats,
    transition: Floats,
    high: Floats,
    gains: Floats,
    gaming: bool,
) -> Floats:
    count, states = initial.shape
    totals = np.zeros((count, 4))
    # The extra row stays zero, and is where END points.
    ahead = np.zeros((len(nodes) + 1, states, 4))
    after = np.empty((states, 4))
    for k in range(count):
        for node in backwards:
            bonus = nodes[node, 0]
            if_low = nodes[node, 1]
            if_high = nodes[node, 2]
            for j in range(states):
                fails = (
                    gaming and ahead[if_low, j, 3] > (gains[bonus, 1, 3] + ahead[if_high, j, 3]) * 1.000001
                )
                chance = 0.0 if fails else high[k, bonus, j]
                for q in range(4):
                    poor = gains[bonus, 0, q] + ahead[if_low, j, q]
                    after[j, q] = poor + chance * (gains[bonus, 1, q] + ahead[if_high, j, q] - poor)
            for i in range(states):
                # Four sums side by side are several times quicker than one after another.
                utility = paid = good = cost = 0.0
                for j in range(states):
                    move = transition[k, bonus, i, j]
                    utility = utility + move * after[j, 0]
                    paid = paid + move * after[j, 1]
                    good = good + move * after[j, 2]
                    cost = cost + move * after[j, 3]
                ahead[node, i, 0] = utility
                ahead[node, i, 1] = paid
                ahead[node, i, 2] = good
                ahead[node, i, 3] = cost
        for i in range(states):
            for q in range(4):
                totals[k, q] += initial[k, i] * ahead[start, i, q]
    return totals
