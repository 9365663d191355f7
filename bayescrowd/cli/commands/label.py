"""`bayescrowd label`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import OutFile
from bayescrowd.cli.reading import READING, Logs, Reading

app = App(name="label")


@app.default
def label(
    fit: Annotated[Path, Parameter(help="A folder that `fit` or `analyze` wrote.")],
    logs: Logs,
    /,
    *,
    out: OutFile,
    reading: Reading = READING,
) -> None:
    """Label new votes, from known and new workers, without refitting."""
    from bayescrowd.files.storage import write_file
    from bayescrowd.inference import fit_of

    saved = fit_of(fit)
    log = reading.read(logs, **saved.reading)
    write_file(out, saved.label(log))
    new = int((~saved.knows(log.workers)).sum())
    print(f"Wrote {out}. Workers who were new to the fit: {new:,}.")
