"""`bayescrowd estimate`."""

from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Flag, MaxError, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, FitOrLogs, Reading

app = App(name="estimate")


@app.default
def estimate(
    fit: FitOrLogs,
    /,
    *,
    out: Out,
    by: Annotated[
        str | None,
        Parameter(help="A column of the tasks, such as `system`, whose values are the groups to compare."),
    ] = None,
    ordered: Annotated[
        Flag, Parameter(help="The classes lie on a scale, in the order of `--classes`.")
    ] = False,
    max_error: MaxError = None,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Estimate how common each class is (or the mean rating, or win rates), and how accurate the labels are."""
    from bayescrowd import estimates
    from bayescrowd.estimates.accepting import check_max_error
    from bayescrowd.report.fit import of_estimates

    check_max_error(max_error)
    with computing.executor():
        found = estimates.estimate(
            reading.fit(fit, seed), by, ordered=ordered, max_error=max_error, seed=seed
        )
        publish(found, of_estimates, "Estimates", out, report)
