"""The policies of Yin and Chen: n-step look-ahead, MLS-MDP and Q-MDP, each unrolled into a schedule."""

from collections.abc import Callable

import numpy as np

from bayescrowd.bonuses.planning.beliefs import merged
from bayescrowd.bonuses.planning.schedule import MAX_NODES, Schedule, from_layers
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats

type Rule = Callable[[Floats, int], Floats]
"""From beliefs and the number of tasks left to a score for each belief and offer."""


def expected_utility(model: Parameters, rewards: Floats, beliefs: Floats, tasks: int) -> Floats:
    """For each belief and offer, the most that `tasks` tasks can earn after making that offer."""
    now = beliefs @ rewards.T
    if tasks == 1:
        return now
    onward = np.tensordot(beliefs, model.outcomes(), (1, 2))
    later = expected_utility(model, rewards, onward.reshape(-1, beliefs.shape[1]), tasks - 1)
    return np.asarray(now + later.max(axis=1).reshape(onward.shape[:3]).sum(axis=2))


def visible_values(model: Parameters, rewards: Floats, tasks: int) -> Floats:
    """What each offer would earn if the state could be seen: by tasks left, bonus and state."""
    values = np.zeros((tasks + 1, *rewards.shape))
    for left in range(1, tasks + 1):
        values[left] = rewards + model.transition @ values[left - 1].max(axis=0)
    return values


def lookahead(model: Parameters, stakes: Stakes, steps: int) -> Rule:
    rewards = stakes.thrifty_rewards(model)
    return lambda beliefs, left: expected_utility(model, rewards, beliefs, min(steps, left))


def most_likely_state(model: Parameters, stakes: Stakes, tasks: int) -> Rule:
    values = visible_values(model, stakes.thrifty_rewards(model), tasks)
    return lambda beliefs, left: values[left].T[beliefs.argmax(axis=1)]


def q_mdp(model: Parameters, stakes: Stakes, tasks: int) -> Rule:
    values = visible_values(model, stakes.thrifty_rewards(model), tasks)
    return lambda beliefs, left: beliefs @ values[left].T


def unrolled(rule: Rule, model: Parameters, tasks: int, levels: tuple[float, ...]) -> Schedule:
    """The rule as a graph: exact for up to 11 tasks, and beyond that with near beliefs sharing a node."""
    beliefs = model.initial[None]
    outcomes = model.outcomes()
    layers = []
    for left in range(tasks, 0, -1):
        bonus = rule(beliefs, left).argmax(axis=1)
        onward = np.einsum("ni,nxij->nxj", beliefs, outcomes[bonus]).reshape(-1, beliefs.shape[1])
        beliefs, node = merged(onward, min(1024, MAX_NODES // tasks))
        layers.append(np.c_[bonus, node.reshape(-1, 2)])
    return from_layers(layers, levels)
