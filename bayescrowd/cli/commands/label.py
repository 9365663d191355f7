"""`bayescrowd label`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import OutFile
from bayescrowd.cli.reading import READING, Reading

app = App(name="label")


@app.default
def label(
    fit: Annotated[Path, Parameter(help="A folder that `fit` or `analyze` wrote.")],
    logs: Annotated[
        list[Path] | None,
        Parameter(help="Files of new votes. To label tasks that have none, give --inputs instead."),
    ] = None,
    /,
    *,
    out: OutFile,
    reading: Reading = READING,
) -> None:
    """Label new tasks with what an earlier `fit` learned."""
    from bayescrowd.files.storage import write_file
    from bayescrowd.inference import fit_of

    saved = fit_of(fit)
    if not logs:
        write_file(out, saved.label(inputs=reading.inputs))
        print(f"Wrote {out}, from the tasks' content alone.")
        return
    log = reading.read(logs, **saved.reading)
    write_file(out, saved.label(log))
    new = int((~saved.knows(log.workers)).sum())
    print(f"Wrote {out}. Workers who were new to the fit: {new:,}.")
