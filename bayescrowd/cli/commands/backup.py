"""`bayescrowd backup`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import Out

app = App(name="backup")


@app.default
def backup(folder: Annotated[Path, Parameter(help="The batch's.")], /, *, out: Out) -> None:
    """Copy a batch as it is at one moment, also while it is served."""
    from bayescrowd.live import Batch

    Batch.open(folder).back_up(out)
    print(f"Wrote {out}, which `serve` takes as it does {folder}.")
