"""`bayescrowd analyze`."""

from dataclasses import asdict, dataclass

from cyclopts import App, Parameter

from bayescrowd.cli.commands.fit import FITTING, Fitting
from bayescrowd.cli.commands.reward import PAYING, Paying
from bayescrowd.cli.options import COMPUTING, Computing, Flag, MaxError, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, Logs, Reading

app = App(name="analyze")


@Parameter(name="*", group="The next batch")
@dataclass(frozen=True)
class Planning:
    vote_cost: str | None = None
    """What a vote costs; by default what the log paid."""
    error_cost: str | None = None
    """What a wrong label costs you. Without it, the best process is given for each range of that cost."""
    value_high: str | None = None
    """What one well-done task is worth to you, for the bonus schedule."""
    bonus_cost: str | None = None
    """What a bonus pays; with more than two levels of offer, one amount for each, separated by commas."""
    session: int | None = None
    """The tasks that the schedule covers; by default as many as the middle worker did."""
    assume_randomised: Flag = False
    """Plan bonuses even though the offers do not look random."""


PLANNING = Planning()


@app.default
def analyze(
    logs: Logs,
    /,
    *,
    out: Out,
    max_error: MaxError = None,
    seed: Seed = 0,
    report: Report = True,
    paying: Paying = PAYING,
    planning: Planning = PLANNING,
    fitting: Fitting = FITTING,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Labels, workers, rewards, a bonus schedule and the next process, in one report."""
    from bayescrowd import analysis
    from bayescrowd.estimates.accepting import check_max_error
    from bayescrowd.report.analysis import sections

    terms = paying.options()
    analysis.check_amounts(planning.vote_cost, planning.error_cost, planning.value_high, planning.bonus_cost)
    check_max_error(max_error)
    with computing.executor():
        fit = fitting.run(logs, reading, seed)
        result = analysis.analyze(
            fit,
            terms.pop("budget"),
            paying=terms,
            max_error=max_error,
            seed=seed,
            prior_predictive=fitting.prior_predictive,
            **asdict(planning),
        )
    names = ", ".join(path.name for path in logs[:3]) + (" and more" if len(logs) > 3 else "")
    publish(result, sections, f"What to do about {names}", out, report)
