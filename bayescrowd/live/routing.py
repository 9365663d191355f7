"""Which task a worker gets next."""

from collections.abc import Container, Iterator, Sequence
from random import Random

from bayescrowd.live.outlook import SKIPS, Outlook
from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.events import Route
from bayescrowd.logs.batches.history import History, Worker
from bayescrowd.logs.batches.job import GOLD, PRACTICE

# This share of the votes goes to a random task that another has had, so that workers meet on ordinary tasks too.
RANDOM = 0.1
# At the start it is this share, and it falls to that over so many votes or half as many as there are tasks.
FIRST_RANDOM = 0.5
FIRST_VOTES = 300
# This share of a worker's first tasks have known answers. It halves once she has had so many.
KNOWN = 0.2
KNOWN_SEEN = 4
# Under the trust mechanism, this share of her tasks is linked to gold until she has had so many for each class.
LINKED = 0.6
LINKS_A_CLASS = 6
TRIES = 8


class Queue:
    """The free places of an outlook."""

    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self._first = 0
        self._freed = -1

    def free(self, history: History, worthwhile: bool = True) -> Iterator[int]:
        """Their tasks, best first. One may come several times."""
        tasks, taken, worth, _ = self.outlook.places
        if self._freed != history.freed:
            self._first = 0
            self._freed = history.freed
        while self._first < len(tasks) and history.taken[tasks[self._first]] > taken[self._first]:
            self._first += 1
        end = len(tasks) if not worthwhile else 0 if self.outlook.reached else worth
        return (
            tasks[place] for place in range(self._first, end) if history.taken[tasks[place]] <= taken[place]
        )


class Router:
    def __init__(self, book: Book, outlook: Outlook) -> None:
        self.book = book
        self.queue = Queue(outlook)
        known = book.tasks[GOLD].notna()
        self.known = frozenset(book.tasks.index[known])
        self.controls = book.tasks.index[known & ~book.tasks[PRACTICE]].tolist()
        self.real_tasks = len(known) - len(self.known)

    def choose(self, worker: Worker, rng: Random) -> tuple[int, Route] | None:
        """A session that is paid for goes on while any vote adds anything."""
        free = self.queue.free(self.book.history, worthwhile=not worker.seated)
        needed = next((task for task in free if task not in worker.seen), None)
        if needed is None:
            return None
        for route, share, tasks in self._ways(worker):
            if rng.random() < share and (task := self._drawn(tasks, route, worker.seen, rng)) is not None:
                return task, route
        return needed, "needed"

    def wanted(self, count: int, rng: Random) -> list[int]:
        history = self.book.history
        chosen: dict[int, None] = {}
        for needed in self.queue.free(history):
            if len(chosen) >= count:
                break
            if needed not in chosen and rng.random() < self._random_share:
                drawn = self._drawn(history.touched, "random", chosen, rng)
                chosen[needed if drawn is None else drawn] = None
            chosen[needed] = None
        return list(chosen)[: max(count, 0)]

    def _ways(self, worker: Worker) -> Iterator[tuple[Route, float, Sequence[int]]]:
        job = self.book.job
        links = worker.routes["gold"] + worker.routes["linked"]
        if job.terms.mechanism == "trust" and links < LINKS_A_CLASS * len(job.question.options):
            linked = self.queue.outlook.linked
            yield ("linked", LINKED, linked) if linked else ("gold", LINKED, self.controls)
        yield "gold", KNOWN / (1 + worker.routes["gold"] / KNOWN_SEEN), self.controls
        yield "random", self._random_share, self.book.history.touched

    @property
    def _random_share(self) -> float:
        history = self.book.history
        started = (history.paid_votes + len(history.live)) / min(FIRST_VOTES, self.real_tasks / 2)
        return RANDOM + (FIRST_RANDOM - RANDOM) * max(1 - started, 0)

    def _drawn(self, tasks: Sequence[int], route: Route, seen: Container[int], rng: Random) -> int | None:
        skips = self.book.history.skips
        for task in rng.choices(tasks, k=TRIES) if tasks else ():
            if task not in seen and (task in self.known) == (route == "gold") and skips[task] < SKIPS:
                return task
        return None
