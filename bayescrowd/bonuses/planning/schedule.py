"""A policy as a graph: each node gives an offer, and the next node after low- or high-quality work."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from bayescrowd.bonuses.states.model import ON_OR_OFF, check_levels, listed_levels
from bayescrowd.files import sources
from bayescrowd.files.documents import read_document
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Ints

END = -1
# A node takes at most 37 bytes, so this keeps a file under 1 MB.
MAX_NODES = 24_000

type Layer = Ints
"""The nodes for one task, a row each: the bonus, and the next layer's row after low and high quality."""


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """Which offer to make on each task, given the quality of a worker's earlier tasks.

    Attributes
    ----------
    nodes : (nodes, 3) array
        Each node's bonus, and the next node after low and after high quality, or -1 after the last task.
    levels : tuple of float
        The offers. A bonus is an index into them.
    start : int
        The first task's node.

    Examples
    --------
    >>> plan = bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
    >>> plan.schedule.offer([1]), plan.schedule.offer([0]), plan.schedule.offer([1] * 9)
    (0, 1, None)
    """

    nodes: Ints
    levels: tuple[float, ...] = ON_OR_OFF
    start: int = 0

    def __repr__(self) -> str:
        return f"a schedule of {len(self.nodes):,} nodes"

    @property
    def offers(self) -> tuple[float, ...]:
        """What each bonus means: 0 or 1, or an amount if the schedule lists its levels."""
        return self.levels if listed_levels(self.levels) else (0, 1)

    @cached_property
    def backwards(self) -> Ints:
        """Every node, each after those that it leads to."""
        index = np.arange(len(self.nodes))
        onward = self.nodes[:, 1:]
        if ((onward > index[:, None]) | (onward == END)).all():
            return index[::-1].copy()
        order = TopologicalSorter(dict(enumerate(onward.tolist()))).static_order()
        return np.array([node for node in order if node != END])

    def offer(self, qualities: Iterable[int] = ()) -> float | None:
        """Give the offer for a worker's next task.

        Parameters
        ----------
        qualities
            Those of her tasks so far, in order: 1 for high and 0 for low.

        Returns
        -------
        float or None
            0 or 1, or an amount if the schedule has several. None after the last task.

        Examples
        --------
        >>> plan = bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
        >>> plan.schedule.offer([0, 0])
        1
        """
        node = self.start
        for quality in qualities:
            if quality not in (0, 1):
                raise InputError(f"a quality must be 0 or 1, not {quality!r}")
            node = END if node == END else int(self.nodes[node, 1 + int(quality)])
        return None if node == END else self.offers[int(self.nodes[node, 0])]

    def text(self) -> str:
        """The contents of schedule.json, a node to a line."""
        head = json.dumps({"format": 1, **listed_levels(self.levels), "start": self.start})
        lines = (f'{{"bonus":{bonus},"low":{low},"high":{high}}}' for bonus, low, high in self.nodes.tolist())
        return head[:-1] + ', "nodes": [\n' + ",\n".join(lines).replace(str(END), "null") + "\n]}\n"


def from_layers(layers: Sequence[Layer], levels: tuple[float, ...], first: int = 0) -> Schedule:
    """The smallest graph that acts as the layers do from row `first` of the first."""
    reached = []
    rows = np.array([first])
    for layer in layers:
        nodes = layer[rows].astype(np.int64)
        rows, onward = np.unique(nodes[:, 1:], return_inverse=True)
        nodes[:, 1:] = onward.reshape(-1, 2)
        reached.append(nodes)
    # Nodes are numbered from the end, so that those with the same offer and future become one.
    merged = []
    number = np.full(len(rows), END)
    count = 0
    for nodes in reversed(reached):
        distinct, row = np.unique(np.c_[nodes[:, 0], number[nodes[:, 1:]]], axis=0, return_inverse=True)
        number = count + row.ravel()
        count = count + len(distinct)
        merged.append(distinct)
    graph = np.concatenate(merged)[::-1].copy()
    graph[:, 1:] = np.where(graph[:, 1:] == END, END, count - 1 - graph[:, 1:])
    return Schedule(graph, levels)


def constant(bonus: int, tasks: int, levels: tuple[float, ...]) -> Schedule:
    return from_layers([np.array([[bonus, 0, 0]])] * tasks, levels)


def load_schedule(path: str | Path) -> Schedule:
    """Open a schedule.

    Parameters
    ----------
    path
        A schedule.json, or the folder that holds it.

    Returns
    -------
    Schedule

    Examples
    --------
    >>> bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05).save("plan")
    >>> bc.bonuses.load_schedule("plan").offer([0])
    1
    """
    path = Path(path, "schedule.json") if Path(path).is_dir() else Path(path)
    sources.note(path)
    stored = read_document(path, "a schedule", _StoredSchedule)
    rows = [[END if index is None else index for index in astuple(node)] for node in stored.nodes]
    schedule = Schedule(np.array(rows, np.int64), stored.levels, stored.start)
    try:
        _ = schedule.backwards
    except CycleError:
        raise InputError(f"{path}: the nodes lead in a circle, so the schedule never ends") from None
    return schedule


class _Node(Struct):
    bonus: int
    low: int | None
    high: int | None


class _StoredSchedule(Struct):
    start: int
    nodes: list[_Node]
    levels: tuple[float, ...] = ON_OR_OFF

    def __post_init__(self) -> None:
        check_levels(self.levels, len(self.levels))
        if self.start not in (places := range(len(self.nodes))):
            raise ValueError('"start" must be one of the nodes')
        for place, node in enumerate(self.nodes):
            linked = node.low is node.high is None or (node.low in places and node.high in places)
            if not (linked and 0 <= node.bonus < len(self.levels)):
                raise ValueError(
                    f'node {place} needs a "bonus" below {len(self.levels)}, '
                    'and "low" and "high" that are both nodes or both null'
                )
