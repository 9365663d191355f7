"""`bayescrowd check`."""

from functools import partial
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import OutFile, Seed
from bayescrowd.cli.reading import READING, FitOrLogs, Reading
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted

app = App(name="check")


@app.default
def check(
    fit: FitOrLogs,
    /,
    *,
    out: OutFile,
    size: Annotated[int | None, Parameter(help="How many tasks; by default 100.")] = None,
    margin: Annotated[
        float | None,
        Parameter(
            help="In place of --size: how closely to measure shares and accuracy. 0.03 is within 3 points."
        ),
    ] = None,
    seed: Seed = 0,
    reading: Reading = READING,
) -> None:
    """Draw tasks at random for an expert to label."""
    from bayescrowd import estimates
    from bayescrowd.files.storage import write_file
    from bayescrowd.inference import fit_of
    from bayescrowd.inference.review import keeping_answers

    fitted = fit_of(reading.fit(fit, seed))
    table = estimates.check(fitted, size, margin=margin, seed=seed)
    if table.empty:
        print("Nothing more needs checking, so no file was written.")
        return
    write_file(out, partial(keeping_answers, fitted.whole, table))
    print(
        f"Wrote {counted(len(table), 'task')} to {out}. Have an expert fill in its column `gold`, from the top and "
        f"without skipping a row. Then run `analyze` or `fit` again with {option('gold', out)}."
    )
