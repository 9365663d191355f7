"""One value of all that a confusion model leaves unknown, and the votes that it would give."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.logs import VoteLog, from_codes
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Parameters:
    """One value of all that a confusion model leaves unknown.

    A task is of one *subtype*: its true class and, where tasks differ, one of the class's *levels*.

    Attributes
    ----------
    prevalence : array (subtype,)
        The share of tasks of each subtype.
    matrices : array (worker, subtype, label)
        The probability of each answer.
    ability : array (worker, level)
        The log-odds of her proficiency.
    crowd, spread : array (level,)
        The mean and the standard deviation of the abilities.
    habit : array (worker, label), optional
        How she guesses, in the models that have habits.

    Examples
    --------
    >>> bc.models.Subtypes().simulate(tasks=10, workers=6).parameters.matrices.shape
    (6, 6, 2)
    """

    prevalence: Floats
    matrices: Floats
    ability: Floats
    crowd: Floats
    spread: Floats
    habit: Floats | None = None

    @property
    def class_prevalence(self) -> Floats:
        """The share of tasks of each class."""
        return np.asarray(self.prevalence.reshape(-1, len(self.crowd)).sum(axis=1))

    @property
    def confusion(self) -> Floats:
        """(worker, truth, label), with the levels averaged out."""
        workers, _, classes = self.matrices.shape
        if len(self.crowd) == 1:
            return self.matrices
        shares = self.prevalence.reshape(classes, -1) / self.class_prevalence[:, None]
        return np.asarray(
            np.einsum("km,wkmy->wky", shares, self.matrices.reshape(workers, classes, -1, classes))
        )


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated log, with what lies behind it.

    Attributes
    ----------
    log : VoteLog
    truth : array (task,)
        Each task's true class.
    parameters : Parameters

    Examples
    --------
    >>> bc.models.Spammer().simulate(tasks=10, workers=6).truth.shape
    (10,)
    """

    log: VoteLog
    truth: Ints
    parameters: Parameters


def simulate_votes(parameters: Parameters, tasks: int, votes: int, rng: np.random.Generator) -> Simulation:
    """Simulate a log from given workers.

    Parameters
    ----------
    parameters : Parameters
    tasks, votes : int
        The number of tasks, and of distinct workers who answer each.
    rng : numpy.random.Generator

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import numpy as np
    >>> crowd = bc.models.Confusion().simulate(tasks=1, workers=8).parameters
    >>> bc.models.simulate_votes(crowd, 100, 3, np.random.default_rng(0)).log
    300 votes by 8 workers on 100 tasks, in 2 classes
    """
    workers, subtypes, classes = parameters.matrices.shape
    if not 1 <= votes <= workers:
        raise InputError(f"{workers} workers cannot give {votes} votes a task")
    subtype = rng.choice(subtypes, tasks, p=parameters.prevalence)
    task = np.repeat(np.arange(tasks), votes)
    worker = distinct_workers(tasks, votes, workers, rng).ravel()
    reached = parameters.matrices.cumsum(axis=2)
    chance = rng.random(len(task))
    row = subtype[task]
    label = sum((chance > reached[worker, row, k] for k in range(classes - 1)), np.zeros(len(task), np.int32))
    log = from_codes(task, worker, label, (tasks, workers, classes))
    return Simulation(log, subtype // (subtypes // classes), parameters)


def distinct_workers(tasks: int, votes: int, workers: int, rng: np.random.Generator) -> Ints:
    """For each task a random subset of the workers, by Floyd's algorithm."""
    chosen = np.empty((tasks, votes), np.int64)
    for place, last in enumerate(range(workers - votes, workers)):
        pick = rng.integers(last + 1, size=tasks)
        chosen[:, place] = np.where((chosen[:, :place] == pick[:, None]).any(axis=1), last, pick)
    return chosen
