"""The processes to compare: the given ones, and those that the costs, the rounds and the log's judges call for."""

from collections.abc import Iterable
from itertools import islice, product

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.replay import Replay
from bayescrowd.processes.rules.decide import Rule
from bayescrowd.processes.rules.process import Process
from bayescrowd.processes.rules.staged import Escalate, InRounds
from bayescrowd.processes.rules.weighted import WhileWorth

MAX_CANDIDATES = 5000
FEATURED_ERROR_VOTES = 100
# The costs of an error, in votes, that rules are fitted for. An accuracy is reached by the cheapest that suffices.
ERRORS = (3, 10, 30, 100, 300, 1000)
FINE_ERRORS = (2, 3, 5, 7, 10, 15, 20, 30, 40, 70, 100, 150, 300, 1000)
MOST = 20
MOST_AFTER_JUDGES = 10
PANEL_SIZES = (1, 2, 3, 5)
# A judge can be recommended if it voted on this share of the tasks that the busiest judge did.
COVERAGE = 0.8


def checked(candidates: Iterable[Process]) -> list[Rule]:
    listed = list(islice(candidates, MAX_CANDIDATES + 1))
    if not 0 < len(listed) <= MAX_CANDIDATES:
        raise InputError(f"a log can score from 1 to {MAX_CANDIDATES:,} processes: search a larger space")
    if strangers := [process.name for process in listed if not isinstance(process, Rule)]:
        raise InputError(f"a log can score only rules that decide by votes, and {strangers[0]} is not one")
    if any(isinstance(process, Escalate) for process in listed):
        raise InputError("escalate is no candidate to list: it is built from the judges and the prices")
    return [process for process in listed if isinstance(process, Rule)]


def tailored(paths: Replay, costs: Costs, rounds: int | None, people: bool, fine: bool) -> list[Rule]:
    """`people` says whether the log shows what their votes are worth, and `fine` asks for closer steps."""
    exact = [] if costs.error is None else [costs.error / costs.vote]
    errors = list(dict.fromkeys([*exact, *(FINE_ERRORS if fine else ERRORS)]))
    rules: list[Rule] = []
    if people and rounds:
        rules += [InRounds(error, MOST, rounds=min(rounds, MOST)) for error in errors]
    elif people:
        rules += [WhileWorth(error, most) for error in (errors if fine else exact) for most in (5, 10, MOST)]
    price = None if costs.expert is None else costs.expert / costs.vote
    depths = {0, MOST_AFTER_JUDGES * people}
    experts = dict.fromkeys([None, price])
    for judges, most, expert in product([(), *_panels(paths, costs)], sorted(depths), experts):
        left = min((rounds or MOST) - (expert is not None), most)
        if (judges or expert is not None) and (left or not most):
            # With one stage there is nothing to fit.
            stages = bool(judges) + bool(most) + (expert is not None)
            rules += [
                Escalate(error, most, rounds=max(left, 1), judges=judges, expert_votes=expert)
                for error in (errors if stages > 1 else errors[:1])
            ]
    return rules


def _panels(paths: Replay, costs: Costs) -> list[tuple[str, ...]]:
    """Sets of judges, grown by the one that lowers the loss most, and last all of them.

    They are grown a second time for a cheaper error, since passing a task on caps what its error costs.
    """
    log = paths.log
    votes = log.worker_votes * log.judge * (log.source == np.arange(len(log.workers)))
    able = [int(judge) for judge in np.flatnonzero((votes > 0) & (votes >= COVERAGE * votes.max()))]
    error = FEATURED_ERROR_VOTES * costs.vote if costs.error is None else costs.error
    risks: dict[frozenset[int], float] = {}

    def loss(panel: frozenset[int], error: float) -> float:
        if panel not in risks:
            risks[panel] = float(paths.of_log("returning", np.array(list(panel))).risk.mean())
        return sum(costs.judges[log.workers[judge]] for judge in panel) + error * risks[panel]

    panels = []
    for stake in error, error / 10:
        panel: frozenset[int] = frozenset()
        while len(panel) < min(len(able), PANEL_SIZES[-1]):
            grown = [panel | {judge} for judge in able if judge not in panel]
            panel = grown[int(np.argmin([loss(each, stake) for each in grown]))]
            panels += [panel] * (len(panel) in PANEL_SIZES)
    distinct = dict.fromkeys([*sorted(panels, key=len), frozenset(able)])
    return [tuple(log.workers[sorted(panel)]) for panel in distinct if panel]
