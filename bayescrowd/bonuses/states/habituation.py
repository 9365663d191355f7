"""Workers who get used to a bonus: the more offers they have had, the worse they work for the same one.

A few states seldom capture that, and a schedule then takes the gain from an offer without its later price.
The pilot's offers were random, so what the model misses can be measured beside it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.bonuses.planning.schedule import Schedule
from bayescrowd.bonuses.sequences import UNGRADED, Sequences
from bayescrowd.bonuses.states.model import StateModel
from bayescrowd.bonuses.states.recursions import filtered
from bayescrowd.numerics.arrays import Floats

# In standard errors. About one pilot in forty shows this much by chance.
MIN_EVIDENCE = 2.0
NEWTON_STEPS = 5
HABITUATED = "These workers get used to a bonus: the more offers came before a task, the worse it was done."


def with_habituation(model: StateModel, sequences: Sequences) -> StateModel:
    """The model with the fall in quality that earlier offers bring, if the sequences show one clearly.

    It is a regression on the mean of the earlier offers, with errors clustered by worker.
    """
    if len(sequences.levels) < 2:
        return model
    # Given the offers alone: with the grades too, the model would explain the decline as a change of state.
    rows = sequences.rows._replace(quality=np.full(len(sequences.worker), UNGRADED))
    modelled = (filtered(rows, *model.estimate)[1] * model.estimate.high_quality[rows.bonus]).sum(axis=1)
    earlier = _earlier_offers(sequences)
    quality = sequences.quality

    def scores(fall: float) -> Floats:
        chance = np.clip(modelled - fall * earlier, 0.02, 0.98)
        return np.asarray(earlier * (1 - 2 * quality) / (chance * quality + (1 - chance) * (1 - quality)))

    unexplained = scores(0)
    if unexplained.sum() <= MIN_EVIDENCE * np.linalg.norm(np.bincount(sequences.worker, unexplained)):
        return model
    fall = 0.0
    for _ in range(NEWTON_STEPS):
        slopes = scores(fall)
        fall = float(np.clip(fall + slopes.sum() / (slopes**2).sum(), 0, 1))
    sd = float(np.linalg.norm(np.bincount(sequences.worker, slopes)) / (slopes**2).sum())
    mean_offer = float(sequences.bonus[sequences.opens].mean() / (len(sequences.levels) - 1))
    return replace(model, habituation=fall, habituation_sd=sd, mean_offer=mean_offer)


def _earlier_offers(sequences: Sequences) -> Floats:
    """For each row the mean of its worker's earlier offers, from 0 to 1, less what is usual that far in."""
    opens = sequences.opens
    offers = pd.Series(sequences.bonus[opens] / (len(sequences.levels) - 1))
    by_worker = offers.groupby(sequences.worker[opens])
    place = by_worker.cumcount()
    mean = (by_worker.cumsum() - offers) / place.clip(lower=1)
    return np.asarray(mean - mean.groupby(place).transform("mean"))[np.cumsum(opens) - 1]


def exposure(schedule: Schedule | None, model: StateModel, tasks: int) -> Floats:
    """(offers,) The tasks of high quality that a worker loses to each unit of habituation, by the offer on them.

    None stands for offers drawn evenly. The states were fitted at the pilot's mean offer, so fewer offers
    than that are a gain.
    """
    levels = len(model.levels)
    if not model.habituation:
        return np.zeros(levels)
    if schedule is None:
        return np.full(levels, (0.5 - model.mean_offer) * (tasks - 1) / levels)
    outcomes = model.estimate.outcomes()
    lost = np.zeros(levels)
    # By node and state: the chance of being there, and that times the sum of the offers on the way.
    nodes = np.array([schedule.start])
    mass = np.array([[model.estimate.initial, np.zeros(model.states)]])
    for done in range(1, tasks):
        bonus = schedule.nodes[nodes, 0]
        mass[:, 1] += mass[:, 0] * (bonus / (levels - 1) - model.mean_offer)[:, None]
        onward = np.einsum("nki,nxij->nxkj", mass, outcomes[bonus]).reshape(-1, 2, model.states)
        nodes, group = np.unique(schedule.nodes[nodes, 1:].ravel(), return_inverse=True)
        np.add.at(mass := np.zeros((len(nodes), 2, model.states)), group, onward)
        lost += np.bincount(schedule.nodes[nodes, 0], mass[:, 1].sum(axis=1), levels) / done
    return lost
