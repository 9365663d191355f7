"""`bayescrowd process`: choose how to run the next batch, run it, and search for better."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Flag, Out, OutFile, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, FitOrLogs, Logs, Reading
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import quoted

if TYPE_CHECKING:
    from bayescrowd.logs import VoteLog
    from bayescrowd.messages.caveats import Caveat
    from bayescrowd.processes import Costs, RunStatus
    from bayescrowd.processes.search import LiveSearch

app = App(name="process")
search = App(
    name="search", help="Find a good process by trying few: on a simulated crowd, or live.", sort_key=4
)
app.command(search)

Repeated = Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=False, show_default=False)]
Folder = Annotated[Path, Parameter(help="The folder that holds the search.")]


@Parameter(name="*", group="Costs")
@dataclass(frozen=True)
class Prices:
    vote_cost: str | None = None
    """What a vote pays; by default what the log paid, if there is one. With neither, costs are counted in votes."""
    error_cost: str | None = None
    """What a wrong label costs you, in the same unit."""
    fee: str = "0"
    """The platform's fee, as a percentage on top of the pay."""
    fee_per_vote: str = "0"
    """The platform's fixed fee for each vote."""

    def costs(self, log: "VoteLog | None") -> "Costs":
        from bayescrowd.processes import Costs

        return Costs.of(log, self.vote_cost, self.error_cost, self.fee, self.fee_per_vote)


@Parameter(name="*", group="Searching")
@dataclass(frozen=True)
class Searching:
    space: Path | None = None
    """A JSON file of processes and their parameters' ranges; by default the built-in decide processes."""
    strategy: Literal["bayes", "model", "random", "naive"] = "bayes"
    """Bayesian optimisation, a model of the votes (for processes that only count them), or a baseline."""
    budget: str | None = None
    """The most that all the trials may cost."""


@Parameter(name="*", group="Costs")
@dataclass(frozen=True)
class ChoicePrices:
    vote_cost: str | None = None
    """What a vote pays; by default what the log paid, if there is one. With neither, costs are counted in votes."""
    error_cost: Repeated = ()
    """What a wrong label costs you, in the same unit. Repeat it as CLASS=X for the cost of missing a class."""
    judge_cost: Repeated = ()
    """The price of a judge's vote. Repeat it as NAME=X for one judge, or for a pattern such as "gpt*"."""
    expert_cost: str | None = None
    """The price of an answer from an expert, who is taken to be right."""
    fee: str = "0"
    """The platform's fee, as a percentage on top of the pay."""
    fee_per_vote: str = "0"
    """The platform's fixed fee for each vote."""


PRICES = Prices()
CHOICE_PRICES = ChoicePrices()
SEARCHING = Searching()


@app.command(sort_key=1)
def choose(
    fit: FitOrLogs,
    /,
    *,
    out: Out,
    prices: ChoicePrices = CHOICE_PRICES,
    accuracy: str | None = None,
    budget: str | None = None,
    tasks: int | None = None,
    rounds: int | None = None,
    new_workers: Flag = False,
    space: Path | None = None,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Say how many votes to buy for the next batch, for your accuracy, budget or costs.

    Parameters
    ----------
    accuracy
        Choose the cheapest process that is expected to reach this share of right labels, such as 0.95.
    budget
        The most that the whole next batch may cost, fees included. Alone, it gets the most accurate process that it
        pays for. With --accuracy or --error-cost it is a cap. Money that would buy next to nothing is not spent.
    tasks
        How many tasks the next batch has; by default as many as the log.
    rounds
        The most batches that a task may be in, the first included.
    new_workers
        Choose for a crowd that the fit has never seen.
    space
        A JSON file of the processes to compare, in place of the built-in ones.
    """
    from bayescrowd import processes
    from bayescrowd.files.results import spare_fit
    from bayescrowd.processes.choice.request import Goal
    from bayescrowd.report.processes.choice import sections

    spare_fit(out, "process")
    goal = Goal.of(accuracy, rounds, tasks, budget)
    candidates = processes.read_space(space) if space else processes.STANDARD
    with computing.executor():
        fitted = reading.fit(fit, seed)
        choice = processes.choose(
            fitted, **vars(prices), **vars(goal), seed=seed, new_workers=new_workers, candidates=candidates
        )
    publish(choice, sections, "How to run the next batch", out, report)


@app.command(name="next", sort_key=2)
def next_votes(
    folder: Path,
    logs: Logs,
    /,
    *,
    out: OutFile,
    error_cost: str | None = None,
    budget: str | None = None,
    reading: Reading = READING,
) -> None:
    """Say which tasks of a batch in progress are done, and which need more votes.

    Parameters
    ----------
    folder
        A folder that `process choose` or `analyze` wrote.
    error_cost
        Run the process that is best for this cost of a wrong label.
    budget
        The most that the whole batch may cost, the votes so far included; by default that of `process choose`.
    """
    from bayescrowd.files.storage import write_file
    from bayescrowd.logs.reading.reading import saved_in
    from bayescrowd.processes.choice.plan import Plan, decided, next_table, within_budget
    from bayescrowd.processes.rules.staged import asks_expert
    from bayescrowd.report.processes.running import next_lines

    plan = Plan.load(folder) if error_cost is None else Plan.load(folder).at(error_cost)
    plan = plan if budget is None else plan.within(budget)
    if reading.gold and not asks_expert(plan.rule):
        raise InputError("this process decides from votes alone: leave out --gold")
    log = reading.read(logs, plan.classes, like=saved_in(folder))
    wished = decided(plan, log)
    granted = within_budget(plan, log, wished)
    write_file(out, next_table(granted, log))
    print(*next_lines(plan, log, wished, granted, out), sep="\n")


@app.command(name="run", sort_key=3)
def run_project(
    folder: Path | None = None,
    /,
    *,
    label_studio: str,
    project: int,
    out: Out,
    once: Flag = False,
    max_votes: int | None = None,
    error_cost: str | None = None,
    label: str | None = None,
    learn: bool = True,
    every: float = 10.0,
) -> None:
    """Collect votes on a live Label Studio project. The token is LABEL_STUDIO_API_KEY.

    Parameters
    ----------
    folder
        One that `process choose` or `analyze` wrote. Without it, each vote goes where it is worth most, as in `serve`.
    label_studio
        The server's address: https, or http on this machine.
    project
        The project's id, as in the address of its page.
    once
        Read and update the project once, instead of until it is over.
    max_votes
        The most annotations that the project may hold, those from before the run included; by default as many as
        the budget of `process choose` pays for.
    error_cost
        Run the process that is best for this cost of a wrong label.
    label
        The name of the form's question; by default the one that offers the process's classes.
    learn
        Learn from the project's votes about workers whom the process does not know.
    every
        Seconds between readings.
    """
    from bayescrowd import processes
    from bayescrowd.files.storage import check_folder, write_folder
    from bayescrowd.live.studio import ByBatch
    from bayescrowd.processes.running.polling import follow
    from bayescrowd.report.processes.running import ENDINGS, lines

    check_folder(out)
    said: list[str] = []

    def watch(news: "RunStatus | Caveat") -> None:
        if isinstance(news, processes.RunStatus):
            write_folder(out, news.files())
        for line in (fresh := lines(news)):
            if line not in said:
                print(line, flush=True)
        said[:] = fresh

    options: dict[str, Any] = {
        "once": once,
        "max_votes": max_votes,
        "label": label,
        "every": every,
        "watch": watch,
    }
    if folder:
        status = processes.run(folder, label_studio, project, error_cost=error_cost, learn=learn, **options)
    elif max_votes is None or error_cost or not learn:
        raise InputError(
            "without a chosen process, give --max-votes, and neither --error-cost nor --no-learn"
        )
    else:
        status = follow(ByBatch(out / "batch"), label_studio, project, **options)
    print(ENDINGS[status.state])
    print(f"The labels are in {out / 'next.csv'}, and the votes in {out / 'votes.csv'}.")


@search.command(sort_key=1)
def run(
    fit: FitOrLogs,
    /,
    *,
    out: Out,
    prices: Prices = PRICES,
    searching: Searching = SEARCHING,
    tasks: int = 200,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Search on a crowd drawn from a fit's posterior. No money is spent.

    Parameters
    ----------
    tasks
        How many simulated tasks each trial runs on.
    """
    from bayescrowd.files.results import spare_fit
    from bayescrowd.inference import class_fit
    from bayescrowd.processes import read_space
    from bayescrowd.processes.choice.request import budget_of
    from bayescrowd.processes.search import simulate
    from bayescrowd.report.processes.search import sections

    spare_fit(out, "process")
    space = read_space(searching.space) if searching.space else None
    with computing.executor():
        fitted = class_fit(reading.fit(fit, seed), "a search on a simulated crowd")
        costs = prices.costs(fitted.log)
        findings = simulate(
            fitted, costs, space, searching.strategy, tasks, budget_of(searching.budget), seed
        )
    publish(findings, sections, "A search for the best process", out, report)


@search.command(sort_key=2)
def start(
    folder: Folder,
    /,
    *,
    classes: str | None = None,
    prices: Prices = PRICES,
    searching: Searching = SEARCHING,
    tasks: int = 5,
    seed: Seed = 0,
) -> None:
    """Begin a search on a live crowd.

    Parameters
    ----------
    classes
        The labels, separated by commas. They let `process next` run a trial, and `tell` score its log.
    tasks
        How many tasks each trial runs on.
    """
    from bayescrowd.processes import PAPER, read_space
    from bayescrowd.processes.choice.request import budget_of
    from bayescrowd.processes.search import LiveSearch, Search, strategy_named

    costs = prices.costs(None)
    space = read_space(searching.space) if searching.space else PAPER
    strategy = strategy_named(searching.strategy, costs.error)
    begun = Search(
        space, strategy, tasks, budget_of(searching.budget), costs.vote if costs.stated else None, seed
    )
    LiveSearch.start(
        folder, begun, costs, tuple(name.strip() for name in classes.split(",")) if classes else ()
    )
    print(f"Started a search among {space.size:,} processes.")
    print(f"Next: bayescrowd process search ask {quoted(folder)}")


@search.command(sort_key=3)
def ask(folder: Folder, /) -> None:
    """Name the process to try next. Until its result is told, asking again names the same one."""
    from bayescrowd.processes.search import LiveSearch

    print(*_instructions(LiveSearch.open(folder).ask()), sep="\n")


def _instructions(live: "LiveSearch") -> list[str]:
    search = live.search
    process = live.process
    folder = live.folder
    if process is None:
        return [
            f"The search is over: {search.finished}. Next: bayescrowd process search best {quoted(folder)}"
        ]
    lines = [
        f"Trial {live.number}: {process.name}",
        f"On each of {search.tasks} new tasks, {process.instruction}.",
    ]
    if search.budget is not None:
        lines.append(f"Spend at most {search.left:,.6g}, which is what the budget has left.")
    if live.takes_votes:
        lines.append(f"To run it: bayescrowd process next {quoted(live.trial_folder)} VOTES --out next.csv")
    result = "VOTES --gold GOLD" if live.takes_votes else "--loss MEAN --cost TOTAL"
    return [*lines, f"Then: bayescrowd process search tell {quoted(folder)} {result} --trial {live.number}"]


@search.command(sort_key=4)
def tell(
    folder: Folder,
    /,
    *logs: Path,
    trial: int,
    loss: float | None = None,
    cost: float | None = None,
    correct: Flag = False,
    reading: Reading = READING,
) -> None:
    """Record how a trial went: from its votes and their gold, or as a loss of your own.

    Parameters
    ----------
    logs
        The votes that the trial bought.
    trial
        Its number, as `ask` gave it, so that no result is counted twice.
    loss
        The mean loss of a task, its cost included; lower is better.
    cost
        All that the trial spent.
    correct
        Replace the loss and the cost of a trial that has been told.
    """
    from bayescrowd.processes.search import LiveSearch

    live = LiveSearch.open(folder)
    if logs and loss is None and cost is None and not correct:
        live = live.tell_votes(trial, reading.read(logs, live.classes))
    elif not logs and loss is not None and cost is not None:
        live = (live.correct if correct else live.tell)(trial, loss, cost)
    else:
        raise InputError("give either the trial's log, or both --loss and --cost")
    told = live.search.trials[trial - 1]
    spent = live.search.spent
    print(f"Trial {trial} cost {told.loss:,.6g} a task, counting its errors. Spent so far: {spent:,.6g}.")
    if live.search.left < 0:
        print(
            "That is past the budget, which ends the search. If it was a slip, tell it again with --correct."
        )


@search.command(sort_key=5)
def best(folder: Folder, /, *, report: Report = True) -> None:
    """Name the best process so far, and write it to the folder with a report."""
    from bayescrowd.processes.search import LiveSearch
    from bayescrowd.report.processes.search import sections

    publish(LiveSearch.open(folder).findings, sections, "A search for the best process", folder, report)
