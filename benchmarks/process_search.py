"""The experiment of de Boer and Bernstein, "Efficient Exploration of the Crowd Process Design Space".

python -m benchmarks.process_search [--repeats 200] [--others 40]
"""

import argparse
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayescrowd.processes import PAPER, Contest, SimulatedCrowd, Task, expect
from bayescrowd.processes.search import Bayes, ErrorCost, Model, Naive, Random, Search, steadiest
from benchmarks.printing import show

VOTE_CENTS = 4
OPTIONS = ("a", "b", "c", "d")
# Rules that differ only in a limit which they hardly ever reach have all but the same loss.
TIE_CENTS = 0.01
# Naive search has 1,040 trials where the others have about 30, and its mean cost is known exactly.
NAIVE_SHARE = 10
# The optimiser's constants were chosen on lower seeds.
FIRST_SEED = 1000


@dataclass(frozen=True)
class Case:
    name: str
    accuracies: tuple[float, ...]
    error_cents: float
    options: tuple[str, ...] = OPTIONS
    tasks: int = 1

    @cached_property
    def truth(self):
        """Each candidate's exact votes and loss. Workers drawn afresh for each vote act as their mean."""
        right = np.mean(self.accuracies)
        others = len(self.options) - 1
        results = [expect(rule, [right, *[(1 - right) / others] * others]) for rule in PAPER]
        votes = np.array([result.votes for result in results])
        wrong = np.array([1 - result.answers[0] for result in results])
        return pd.DataFrame({"votes": votes, "loss": VOTE_CENTS * votes + self.error_cents * wrong})

    @property
    def naive_cents(self):
        return Naive().repeats * self.tasks * VOTE_CENTS * self.truth.votes.sum()

    def search(self, strategy, seed):
        crowd = SimulatedCrowd.with_accuracies(self.accuracies, self.options, cost=VOTE_CENTS)
        task = Task("the question", self.options, truth="a")
        return Search(PAPER, strategy, self.tasks, seed=seed).run(crowd, [task], ErrorCost(self.error_cents))

    def scored(self, method, pick, cents, trials=np.nan):
        losses = self.truth.loss
        tenth = np.sort(losses)[round(len(losses) / 10) - 1]
        top, excess = losses[pick] <= tenth + TIE_CENTS, losses[pick] / losses.min() - 1
        return {
            "case": self.name,
            "method": method,
            "cents": cents,
            "trials": trials,
            "top": top,
            "excess": excess,
        }


def question(name, percent):
    """The paper's utility charges a wrong answer the gap between the options' shares, in points."""
    return Case(name, (percent / 100,), percent - (100 - percent) / 3)


QUESTIONS = [question("Q1", 97), question("Q2", 70), question("Q3", 40), question("Q4", 28)]
HARDER = Case("Harder", (0.25, 0.25, 0.4, 0.5, 0.6, 0.65, 0.7, 0.8, 0.9, 0.95), 50 * VOTE_CENTS)


def drawn(number):
    """A case on which no constant was chosen."""
    rng = np.random.default_rng([2, number])
    options = OPTIONS[: rng.integers(2, 5)]
    right = 1 - (1 - 1 / len(options)) * rng.uniform(0.1, 0.8)
    error_votes = np.exp(rng.uniform(np.log(3), np.log(300)))
    return Case(f"Other {number}", (right,), VOTE_CENTS * error_votes, options, 5 if number % 3 == 2 else 1)


def repeat(case, seed):
    bayes, model, random = (case.search(strategy, seed) for strategy in (Bayes(), Model(), Random()))
    picks = {"`model`": model, "Bayesian optimisation": bayes, "Random search": random}
    rows = [case.scored(name, s.ranking.index[0], s.spent, len(s.trials)) for name, s in picks.items()]
    rows.append(
        case.scored("Bayesian optimisation, steadiest of the best 5%", steadiest(bayes.trials), np.nan)
    )
    if seed % NAIVE_SHARE == 0:
        naive = case.search(Naive(), seed)
        rows.append(case.scored("Naive search", naive.ranking.index[0], case.naive_cents, len(naive.trials)))
    return [*rows, case.scored("Always one vote", list(PAPER).index(Contest(1)), np.nan)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument(
        "--others", type=int, default=40, help="how many cases to draw at random, each run once"
    )
    given = parser.parse_args()
    others, paper = [drawn(number) for number in range(given.others)], [case.name for case in QUESTIONS]
    runs = [
        (case, seed)
        for case in [*QUESTIONS, HARDER]
        for seed in range(FIRST_SEED, FIRST_SEED + given.repeats)
    ]
    runs += [(case, seed) for seed, case in enumerate(others)]
    with threadpool_limits(1):
        rows = [row for case, seed in runs for row in repeat(case, seed)]
    means = pd.DataFrame(rows).groupby(["method", "case"], sort=False).mean()
    cents, top, excess, trials = (means[n].unstack(sort=False) for n in ("cents", "top", "excess", "trials"))
    naive = pd.Series({case.name: case.naive_cents for case, _ in runs})
    print(
        f"{given.repeats} repeats. The paper reports a saving of 118 times, and 87% of picks in the top 10%."
    )
    for title, table, form in (
        ("Times less money than naive search", naive / cents, ".0f"),
        ("Picks in the true top 10%", top, ".0%"),
        ("Mean loss of the pick, above the best candidate's", excess, ".1%"),
        ("Trials", trials, ".0f"),
    ):
        columns = {
            "Mean of Q1-Q4": table[paper].mean(axis=1),
            "Harder": table[HARDER.name],
            "Others": table[[case.name for case in others]].mean(axis=1),
        }
        show(title, table[paper].assign(**columns).dropna(how="all"), form)


if __name__ == "__main__":
    main()
