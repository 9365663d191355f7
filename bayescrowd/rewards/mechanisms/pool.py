"""Deep Bayesian Trust, live."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, structs

from bayescrowd.files import storage
from bayescrowd.files.documents import read_document
from bayescrowd.messages.errors import InputError
from bayescrowd.rewards.mechanisms import trust_matrices as algebra


@dataclass(frozen=True)
class PoolTerms:
    prevalence: dict[str, float]
    shared: int
    fresh: int
    beta: float
    offset: float
    seed: int


@dataclass(frozen=True)
class Member:
    worker: str | None
    """None for gold."""
    depth: int
    trust: list[list[float]]
    answers: dict[str, str]
    """Only those that played no part in measuring her."""


@dataclass(frozen=True)
class Batch:
    peer: int
    shared: list[str]
    fresh: list[str]
    order: list[str]


@dataclass(frozen=True)
class TrustScore:
    """How one worker's batch was scored.

    Attributes
    ----------
    score : float
        The estimate of her trust matrix's trace, less one.
    reward : float
        beta * (score + offset), and never negative.
    peer : str or None
        Whom she was measured against; None for gold.
    depth : int
        Her steps from gold.
    admitted : bool
        Whether she may now measure others.
    answers : dict
        Her label for each task.
    """

    score: float
    reward: float
    peer: str | None
    depth: int
    admitted: bool
    answers: dict[str, str]


class _StoredPool(Struct):
    terms: PoolTerms
    arrived: list[str]
    waiting: list[str]
    members: Annotated[list[Member], Meta(min_length=1)]
    batches: dict[str, Batch]
    outcomes: dict[str, TrustScore]


class TrustPool:
    """Hands each arriving worker her tasks, scores her answers, and lets informative workers measure others.

    Parameters
    ----------
    gold
        Known labels by task. They must be a random sample of the tasks, or workers could tell them apart.
    tasks
        Those still to be answered.
    prevalence
        Each class's share of the tasks.
    shared, fresh
        How many of a worker's tasks her peer has answered, and how many are new.
    beta, offset
        The reward is beta * (score + offset).
    seed
        The same seed hands out the same batches.

    Examples
    --------
    >>> gold = {f"gold{number}": "ab"[number % 2] for number in range(40)}
    >>> pool = bc.rewards.TrustPool(gold, map(str, range(500)), {"a": 0.5, "b": 0.5})
    >>> batch = pool.assign("ann")
    >>> pool.submit("ann", {task: gold.get(task, "a") for task in batch}).admitted
    True
    >>> pool.save("pool.json")
    >>> len(bc.rewards.TrustPool.load("pool.json").votes())
    60
    """

    def __init__(
        self,
        gold: Mapping[str, str],
        tasks: Iterable[str],
        prevalence: Mapping[str, float],
        *,
        shared: int = 30,
        fresh: int = 30,
        beta: float = 1.0,
        offset: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.terms = PoolTerms(dict(prevalence), shared, fresh, beta, offset, seed)
        self.waiting = [task for task in dict.fromkeys(tasks) if task not in gold]
        self.members = [Member(None, 0, np.eye(len(prevalence)).tolist(), dict(gold))]
        self.batches: dict[str, Batch] = {}
        self.outcomes: dict[str, TrustScore] = {}
        self.arrived: list[str] = []
        _check(self.terms, gold, self.waiting)

    def assign(self, worker: str) -> list[str]:
        """Hand a worker her batch. Asking again before she submits gives the same.

        Parameters
        ----------
        worker
            Her id. Each worker gets one batch.

        Returns
        -------
        list of str
            Her tasks, shared and fresh ones mixed.

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> sorted(pool.assign("ann"))
        ['g', 'h', 's', 't']
        """
        if not isinstance(worker, str):
            raise InputError(f"a worker's id must be text, not {worker!r}")
        if worker in self.arrived and worker not in self.batches:
            raise InputError(f"{worker} has had her batch; a second would show her which tasks are shared")
        if worker not in self.batches:
            if not self.waiting:
                raise InputError("every task has been handed out")
            self.batches[worker] = self._new_batch()
            self.arrived.append(worker)
        return list(self.batches[worker].order)

    def submit(self, worker: str, answers: Mapping[str, str]) -> TrustScore:
        """Score a worker's batch.

        Parameters
        ----------
        worker
            Her id.
        answers
            Her label for each of her tasks.

        Returns
        -------
        TrustScore

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> pool.submit("ann", dict.fromkeys(pool.assign("ann"), "a")).reward
        0.0
        """
        batch = self._batch(worker)
        classes = list(self.terms.prevalence)
        prevalence = np.array(list(self.terms.prevalence.values()))
        wrong = next((task for task in batch.order if answers.get(task) not in classes), None)
        if wrong is not None:
            raise InputError(f"{worker} must answer task {wrong} with one of {', '.join(classes)}")
        peer = self.members[batch.peer]
        counts = np.zeros((len(classes), len(classes)))
        for task in batch.shared:
            counts[classes.index(peer.answers[task]), classes.index(answers[task])] += 1
        score = float(algebra.score(counts, np.array(peer.trust), prevalence))

        system = [counts], [algebra.truth_given_answer(np.array(peer.trust), prevalence)]
        admitted = peer.depth + 1 < algebra.MOST_DEPTH and len(batch.fresh) >= self.terms.shared
        rng = np.random.default_rng([self.terms.seed, 1, len(self.outcomes)])
        admitted = admitted and algebra.separation(*system, prevalence, rng) >= algebra.LEAST_SEPARATION
        if admitted:
            trust = algebra.proper(algebra.solve(*system)).tolist()
            self.members.append(
                Member(worker, peer.depth + 1, trust, {task: answers[task] for task in batch.fresh})
            )
        reward = self.terms.beta * max(0.0, score + self.terms.offset)
        given = {task: answers[task] for task in batch.order}
        self.outcomes[worker] = TrustScore(score, reward, peer.worker, peer.depth + 1, admitted, given)
        del self.batches[worker]
        return self.outcomes[worker]

    def release(self, worker: str) -> None:
        """Take back the fresh tasks of a worker who left without answering. She gets no other batch.

        Parameters
        ----------
        worker
            Her id.

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> _ = pool.assign("ann")
        >>> pool.release("ann")
        >>> len(pool.waiting)
        2
        """
        self.waiting.extend(self._batch(worker).fresh)
        del self.batches[worker]

    def votes(self) -> pd.DataFrame:
        """Every answer so far, as a log for `bayescrowd.fit`.

        Returns
        -------
        pandas.DataFrame
            `task`, `worker` and `label`.

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> _ = pool.submit("ann", dict.fromkeys(pool.assign("ann"), "a"))
        >>> len(pool.votes())
        4
        """
        rows = [
            (task, worker, label)
            for worker, done in self.outcomes.items()
            for task, label in done.answers.items()
        ]
        return pd.DataFrame(rows, columns=["task", "worker", "label"])

    def save(self, path: str | Path) -> None:
        """Write the pool's whole state. It holds the gold, so keep it from workers.

        Parameters
        ----------
        path
            A JSON file.

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> pool.save("pool.json")
        """
        storage.write_file(
            path,
            {"format": 1, **{name: getattr(self, name) for name in _StoredPool.__struct_fields__}},
            "TrustPool",
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a pool, which goes on just as the original would have.

        Parameters
        ----------
        path
            A file that `save` wrote.

        Returns
        -------
        TrustPool

        Examples
        --------
        >>> pool = bc.rewards.TrustPool({"g": "a", "h": "b"}, ["s", "t"], {"a": 0.5, "b": 0.5}, shared=2, fresh=2)
        >>> pool.save("pool.json")
        >>> bc.rewards.TrustPool.load("pool.json").waiting
        ['s', 't']
        """
        stored = read_document(path, "a trust pool", _StoredPool)
        pool = cls(stored.members[0].answers, stored.waiting, **vars(stored.terms))
        vars(pool).update(structs.asdict(stored))
        return pool

    def _batch(self, worker: str) -> Batch:
        if worker not in self.batches:
            raise InputError(f"{worker} has no open batch")
        return self.batches[worker]

    def _new_batch(self) -> Batch:
        rng = np.random.default_rng([self.terms.seed, 0, len(self.arrived)])
        # Error grows with each step from gold, so shallow peers are preferred.
        weights = np.array([0.5**member.depth for member in self.members])
        peer = int(rng.choice(len(weights), p=weights / weights.sum()))
        known = list(self.members[peer].answers)
        shared = [known[place] for place in rng.permutation(len(known))[: self.terms.shared]]
        # Taken at random, since a peer's tasks must be a fair sample of the classes.
        places = rng.choice(len(self.waiting), min(self.terms.fresh, len(self.waiting)), replace=False)
        fresh = [self.waiting.pop(place) for place in sorted(places, reverse=True)]
        both = shared + fresh
        return Batch(peer, shared, fresh, [both[place] for place in rng.permutation(len(both))])


def _check(terms: PoolTerms, gold: Mapping[str, str], tasks: list[str]) -> None:
    shares = np.array(list(terms.prevalence.values()), float)
    if not all(isinstance(name, str) for name in (*gold, *tasks, *terms.prevalence)):
        raise InputError("tasks and labels must be text")
    if len(shares) < 2 or not (shares > 0).all() or not np.isclose(shares.sum(), 1):
        raise InputError("the prevalence must give two or more classes positive shares that sum to 1")
    if set(gold.values()) != set(terms.prevalence):
        raise InputError("the gold must have every class of the prevalence, and no other")
    if not 2 <= terms.shared <= min(len(gold), terms.fresh):
        raise InputError("`shared` must be at least 2, and no more than `fresh` or the number of gold tasks")
    if not (terms.beta > 0 and terms.offset >= 0):
        raise InputError("beta must be above zero, and the offset zero or more")
