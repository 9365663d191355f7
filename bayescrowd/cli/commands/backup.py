"""`bayescrowd backup`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bayescrowd.cli.options import Out
from bayescrowd.messages.options import quoted

app = App(name="backup")


@app.default
def backup(folder: Annotated[Path, Parameter(help="The batch's folder.")], /, *, out: Out) -> None:
    """Copy a batch as it is at one moment, also while it is served."""
    from bayescrowd.live import Batch

    Batch.open(folder).back_up(out)
    print(f"Wrote {out}. To go on from this copy: bayescrowd serve {quoted(out)}")
