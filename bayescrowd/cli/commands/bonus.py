"""`bayescrowd bonus`: from a pilot with random offers to a schedule, and on to what it owes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, TABLE, Computing, Flag, Out, OutFile, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, Reading
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted

app = App(name="bonus")

Sequences = Annotated[
    Path,
    Parameter(help="A table with a row for each task done, and the columns worker, step, bonus and quality."),
]
Amounts = Annotated[list[str], Parameter(consume_multiple=True)]


@Parameter(name="*", group="Sizing the pilot")
@dataclass(frozen=True)
class Hopes:
    effect: float | None = None
    """How much you hope that a bonus raises the share of high-quality work: 0.1 is from 70% to 80%."""
    quality: float = 0.7
    """The share of high-quality work without a bonus."""
    population: str | None = None
    """In place of --effect: a kind of simulated worker, as for `bonus simulate`, or a folder from `bonus fit`."""
    value_high: str | None = None
    """What one task of high quality is worth to you. With --cost, it shows what bonuses may gain you."""
    value_low: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0"
    """What one task of low quality is worth to you."""
    cost: str | None = None
    """What a bonus pays; with more than two levels, one amount for each, separated by commas."""
    simulations: int = 40
    """How many pilots to simulate in order to estimate that gain."""


HOPES = Hopes()


@app.command(sort_key=0)
def pilot(
    *,
    workers: int,
    tasks: int,
    out: Annotated[Path | None, TABLE] = None,
    share: float | None = None,
    levels: str = "0,1",
    seed: Seed = 0,
    hopes: Hopes = HOPES,
    computing: Computing = COMPUTING,
) -> None:
    """Plan a pilot: a small trial in which bonuses are offered at random. Say what it can show, and write its offers.

    Parameters
    ----------
    workers
        How many workers will take part.
    tasks
        How many tasks each will do.
    out
        The file for the offers. Without it, you only see what a pilot of this size can show.
    share
        The share of tasks with a bonus; by default a fifth for each level above the lowest.
    levels
        The offers to try, separated by commas, such as 0,0.05,0.10.
    """
    from bayescrowd import bonuses
    from bayescrowd.files.storage import write_file
    from bayescrowd.report.bonuses.pilot import sentences

    with computing.executor():
        size = bonuses.size_pilot(workers, tasks, share=share, levels=levels, seed=seed, **vars(hopes))
    print(*sentences(size, hopes.quality, tasks), sep="\n")
    if out:
        offers = bonuses.pilot(workers, tasks, share, levels, seed)
        write_file(out, offers)
        raised = (offers["bonus"] > offers["bonus"].min()).sum()
        print(f"Wrote {out}: {len(offers):,} tasks, {raised:,} of them with a bonus on offer.")
        print("Run them, add a `quality` column of 0 or 1, and give the file to `bayescrowd bonus fit`.")


@app.command(sort_key=1)
def fit(
    sequences: list[Path],
    /,
    *,
    out: Out,
    states: int | None = None,
    prior_predictive: Flag = False,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Learn from a pilot how bonuses change the quality of work.

    Parameters
    ----------
    sequences
        A table of worker, step, bonus and quality; or a folder that `fit` wrote; or logs to fit first.
    states
        How many states a worker can be in, such as careful and careless; by default the number that predicts best.
    prior_predictive
        For checking the model: add to posterior.nc what it expects before it has seen any work.
    """
    from bayescrowd import bonuses
    from bayescrowd.files.results import spare_fit
    from bayescrowd.report.bonuses.states import sections

    spare_fit(out, "bonus")
    with computing.executor():
        source = sequences[0] if _is_sequences(sequences, reading) else reading.fit(sequences, seed)
        fitted = bonuses.fit(source, states, seed, prior_predictive=prior_predictive)
    publish(fitted, sections, "How workers respond to bonuses", out, report)


def _is_sequences(paths: list[Path], reading: Reading) -> bool:
    from bayescrowd.files.tables import find_column, read_table

    if len(paths) > 1 or reading != READING or paths[0].is_dir():
        return False
    try:
        table = read_table(paths[0])
    except InputError:
        return False  # it may still be a log that is no table
    step, quality, label = (find_column(table, name) for name in ("step", "quality", "label"))
    return bool(step and quality) or (bool(step or quality) and not label)


@app.command(sort_key=2)
def plan(
    model: Path,
    /,
    *,
    tasks: int,
    value_high: str,
    cost: Amounts,
    out: Out,
    value_low: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0",
    policy: str | None = None,
    posterior: bool = True,
    assume_randomised: Flag = False,
    seed: Seed = 0,
    report: Report = True,
    computing: Computing = COMPUTING,
) -> None:
    """Compare rules for when to offer a bonus, and write the best one as a schedule to follow.

    Parameters
    ----------
    model
        A folder that `bonus fit` or `analyze` wrote, or a worker-state model as JSON.
    tasks
        How many tasks a worker does in a session, at most 200.
    value_high
        What one task of high quality is worth to you.
    cost
        What a bonus pays. With more than two levels of offer, one amount for each, separated by commas.
    value_low
        What one task of low quality is worth to you; negative if it does harm.
    policy
        Write this policy and not the recommended one: none, always, lookahead-N, mls-mdp, q-mdp or optimal.
    posterior
        Allow for what the pilot left uncertain, and do not rely on the best guess alone.
    assume_randomised
        Plan even though the offers do not look random. What looks like their effect may then have another cause.
    """
    from bayescrowd import bonuses
    from bayescrowd.report.bonuses.plan import sections

    with computing.executor():
        planned = bonuses.plan(
            model,
            tasks=tasks,
            policy=policy,
            value_high=value_high,
            value_low=value_low,
            cost=cost,
            posterior=posterior,
            assume_randomised=assume_randomised,
            seed=seed,
        )
    publish(planned, sections, "When to offer a bonus", out, report)


@app.command(name="next", sort_key=3)
def next_offers(schedule: Path, sequences: Sequences, /, *, out: OutFile) -> None:
    """Write each worker's offer for her next task.

    Parameters
    ----------
    schedule
        The schedule.json that `bonus plan` wrote.
    """
    from bayescrowd import bonuses
    from bayescrowd.files.storage import write_file

    graph = bonuses.load_schedule(schedule)
    done = bonuses.read_sequences(sequences)
    offers = bonuses.next_offers(graph, done)
    write_file(out, offers)
    print(
        f"Wrote {out}: offers for {len(offers):,} workers. A new worker's first offer is {graph.offer():g}."
    )
    if finished := len(done.workers) - len(offers):
        print(f"Left out {counted(finished, 'worker')} who reached the end of the schedule.")


@app.command(sort_key=4)
def owed(sequences: Sequences, /, *, amount: Amounts, out: OutFile, currency: str | None = None) -> None:
    """Write the bonuses that were promised and earned, ready to pay.

    Parameters
    ----------
    amount
        What a bonus pays. With several sizes of bonus, one amount for each level, separated by commas.
    currency
        The currency of the amount; by default that of the offers, or else USD.
    """
    from bayescrowd import bonuses
    from bayescrowd.bonuses.following import currency_of
    from bayescrowd.files.storage import write_file

    given = bonuses.read_sequences(sequences)
    payouts = bonuses.owed(given, amount, currency)
    total = f"{sum(payouts['amount']):.2f} {currency_of(given, currency)}"
    write_file(out, payouts)
    print(f"Wrote {out}: {total} to {counted(len(payouts), 'worker')}.")
    if undone := len(given.worker) - len(given.finished().worker):
        print(
            f"Left out {counted(undone, 'task')} whose `quality` is still blank. Fill it in, and run this again."
        )


@app.command(sort_key=5)
def simulate(population: str, offers: Path, /, *, out: OutFile, workers: int = 100, seed: Seed = 0) -> None:
    """Try a pilot or a schedule on simulated workers, and write the work that they would do.

    Parameters
    ----------
    population
        The kind of worker: two-capabilities, beta-capabilities, reference-payment, or a model.json.
    offers
        The offers of `bonus pilot`, or a schedule.json.
    workers
        How many workers follow a schedule.
    """
    from bayescrowd import bonuses
    from bayescrowd.files.storage import write_file
    from bayescrowd.files.tables import read_table

    given = bonuses.load_schedule(offers) if offers.suffix == ".json" else read_table(offers)
    sequences = bonuses.simulate(population, given, workers, seed)
    write_file(out, sequences)
    good = sequences["quality"] == 1
    earned = sequences["bonus"] > 0
    print(f"Wrote {out}: {len(sequences):,} simulated tasks, {good.mean():.1%} of high quality.")
    print(f"{(good & earned).mean():.1%} of the tasks earned a bonus.")
