"""`bayescrowd compare`."""

from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, Logs, Reading

app = App(name="compare")


@app.default
def compare(
    logs: Logs,
    /,
    *,
    out: Out,
    model: Annotated[
        list[str] | None,
        Parameter(help="A model's name or .py file; repeat it for each. By default, all built-in ones."),
    ] = None,
    draws: Annotated[int, Parameter(help="How many draws to keep from each run of the sampler.")] = 250,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Find which model of the workers best predicts votes that it has not seen."""
    from bayescrowd import inference, models
    from bayescrowd.report.comparison import sections

    log = reading.read(logs)
    with computing.executor():
        result = inference.compare(log, model or tuple(models.BUILT_IN), draws=draws, seed=seed)
    publish(result, sections, "Worker models compared", out, report)
