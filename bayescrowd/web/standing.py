"""Where a batch stands, in the words and numbers of the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from bayescrowd import money
from bayescrowd.live import arrivals
from bayescrowd.live.outlook import SKIPS
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.events import Measured
from bayescrowd.logs.batches.history import REJECTED, Worker
from bayescrowd.messages.words import counted, shorten

MOST_ROWS = 200
MOST_SHARES = 20
MOST_POINTS = 150
MAJORITY = 5
_QUANTITIES = {"share": "Class shares", "mean": "The mean score", "win_rate": "Win rates"}
_MARKS = {
    "guesses": "She seems to guess: she agrees with the others no more than by chance.",
    "one answer": "She gives nearly the same answer every time.",
    "fails controls": "She misses known answers that others get right.",
    "copies": "Her answers repeat another account's.",
    "alike": "Her answers are unusually like another account's.",
    "declining": "She began well, and now seems to guess.",
    "invite": "Her work is clearly good.",
}


@dataclass(frozen=True)
class Tile:
    figure: str
    words: str


@dataclass(frozen=True)
class Standing:
    work: Work

    def _written(self, amount: Decimal) -> str:
        return money.written(round(amount, 2), self.work.book.job.terms.currency)

    @property
    def state(self) -> str:
        history = self.work.book.history
        outlook = self.work.outlook
        budget = self.work.budget
        affordable = budget.affords_session() if history.study else budget.affords(1, budget.vote_cost)
        if history.closed:
            return "Closed. The labels and what each worker is owed are in the batch's folder, under results."
        if history.paused:
            return "Paused. Workers finish the task that they have, and then wait."
        if history.live or (affordable and not outlook.enough):
            at_work = len({lease.given.worker for lease in history.live.values()})
            return (
                f"Running, with {counted(at_work, 'worker')} at work."
                if at_work
                else "Running, and waiting for workers."
            )
        if outlook.reached:
            return "Done: the check shows the accuracy that you asked for."
        return "Done: no further vote is worth its cost." if affordable else "Done: the budget is spent."

    @property
    def tiles(self) -> list[Tile]:
        return [*self._spending(), self._quality(), self._saving()]

    def _spending(self) -> list[Tile]:
        history = self.work.book.history
        budget = self.work.budget
        votes = counted(history.paid_votes, "vote")
        spent = Tile(self._written(budget.promised), f"spent or promised, for {votes}")
        spent = spent if budget.vote_cost else Tile(f"{history.paid_votes:,}", "votes so far")
        if history.budget is not None:
            left = max(history.budget - budget.promised, Decimal(0))
            return [spent, Tile(self._written(left), f"left of {self._written(history.budget)}")]
        if history.max_votes is not None:
            return [
                spent,
                Tile(f"{max(history.max_votes - budget.votes, 0):,}", f"votes left of {history.max_votes:,}"),
            ]
        return [spent]

    def _quality(self) -> Tile:
        if (picture := self.work.outlook.picture) is None:
            return Tile("Not yet known", "how good the labels are")
        basis = "by the expert's check" if picture.checked else "before any check"
        if not picture.is_share:
            return Tile(f"{picture.estimate:.2g}", f"is the expected {picture.measure}, {basis}")
        interval = f"{picture.low:.0%} to {picture.high:.0%}"
        return Tile(f"{picture.estimate:.0%}", f"of the labels should be right ({interval}), {basis}")

    def _saving(self) -> Tile:
        history = self.work.book.history
        finished = not self.state.startswith(("Running", "Paused"))
        begun = len(set(history.touched) - self.work.router.known)
        tasks = self.work.router.real_tasks if finished else begun
        saved = MAJORITY * tasks - history.paid_votes
        usual = f"Five votes on every task{'' if finished else ' begun so far'} would come to {MAJORITY * tasks:,}."
        usual += f" Nobody saw {counted(tasks - begun, 'task')}." * (tasks > begun)
        return Tile(f"{abs(saved):,}", f"{'votes saved' if saved >= 0 else 'extra votes'}. {usual}")

    @property
    def chart(self) -> dict[str, Any] | None:
        measures = list({each.votes: each for each in self.work.book.history.measures}.values())
        picture = self.work.outlook.picture
        if picture is None or len(measures) < 2:
            return None
        places = np.unique(np.linspace(0, len(measures) - 1, MOST_POINTS).astype(int))
        return _chart([measures[place] for place in places], picture.is_share) | {"title": picture.measure}

    @property
    def shares(self) -> tuple[str, list[dict[str, Any]]] | None:
        picture = self.work.outlook.picture
        if picture is None or picture.shares.empty:
            return None
        rows = picture.shares.nlargest(MOST_SHARES, "estimate")
        quantity = rows["quantity"].iloc[0]
        spec = ".3g" if quantity == "mean" else ".0%"
        return _QUANTITIES[quantity], [
            {
                "name": shorten(row["class"], 60) or "All tasks",
                "share": None if quantity == "mean" else row["estimate"],
                "words": f"{row['estimate']:{spec}} ({row['low']:{spec}} to {row['high']:{spec}})",
            }
            for row in rows.to_dict("records")
        ]

    @property
    def workers(self) -> list[dict[str, Any]]:
        """Those who need a look come first, and then the busiest."""
        picture = self.work.outlook.picture
        judged = {row["worker"]: row for row in picture.workers.to_dict("records")} if picture else {}
        people = [
            each for each in self.work.book.history.workers.values() if each.leases or each.name in judged
        ]
        rows = [self._worker(each, judged.get(each.name, {})) for each in people]
        return sorted(rows, key=lambda row: (not row["doubt"], -row["answers"]))

    def _worker(self, worker: Worker, judged: dict[str, Any]) -> dict[str, Any]:
        return {
            "name": worker.name,
            "answers": worker.answers or judged.get("votes", 0),
            "skill": f"{judged['skill']:z.2f}" if judged else "",
            "reason": _MARKS.get(judged.get("flag", ""), ""),
            "doubt": judged.get("decision") in ("block", "review"),
            "stopped": self.work.is_stopped(worker),
        }

    @property
    def skipped(self) -> list[dict[str, Any]]:
        history = self.work.book.history
        return [
            {
                "task": self.work.shown.name(task),
                "text": shorten(" / ".join(self.work.shown.inputs(task).values()), 120),
                "skips": skips,
                "aside": skips >= max(SKIPS, history.taken[task] + 1),
            }
            for task, skips in history.skips.most_common(MOST_ROWS)
        ]

    @property
    def places_to_add(self) -> int:
        return arrivals.places_to_add(self.work)

    @property
    def unpaid(self) -> list[dict[str, Any]]:
        """Those who worked, and whom Prolific has not paid or whom the budget could not."""
        history = self.work.book.history
        found = []
        for worker in history.workers.values():
            amount = self._written(self.work.budget.base_pay(worker))
            if worker.status == REJECTED:
                continue
            if history.has_left(worker) and worker.answers:
                how = f"{worker.status.capitalize()} on Prolific" if worker.status else "Left before the end"
                found.append((worker.name, f"{how}. Closing puts {amount} in payouts.csv."))
            elif worker.submission and worker.finished and worker.status != "APPROVED":
                found.append((worker.name, f"Finished, and earned {amount}. Approve her on Prolific."))
            if late := worker.answers - worker.paid_answers:
                found.append(
                    (worker.name, f"{counted(late, 'answer')} came late, when the budget had no room to pay.")
                )
        return [{"name": name, "words": words} for name, words in found]


def _chart(points: Sequence[Measured], is_share: bool) -> dict[str, Any]:
    """Coordinates from 0 to 100 each way."""
    votes, estimate, low, high = np.array(
        [(each.votes, each.estimate, each.low, each.high) for each in points]
    ).T
    bottom, top = (
        (np.floor(10 * min(low.min(), 0.9)) / 10, 1.0) if is_share else (0.0, float(high.max()) or 1.0)
    )

    def line(values: Any) -> list[str]:
        places = zip(100 * votes / votes.max(), 100 * (top - values) / (top - bottom), strict=True)
        return [f"{x:.1f},{y:.1f}" for x, y in places]

    return {
        "line": " ".join(line(estimate)),
        "band": " ".join(line(high) + line(low)[::-1]),
        "levels": [format(each, ".0%" if is_share else ".2g") for each in (top, (top + bottom) / 2, bottom)],
        "votes": f"{int(votes.max()):,}",
        "has_interval": is_share,
    }
