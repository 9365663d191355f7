"""`bayescrowd close`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App

from bayescrowd.cli.options import FOLDER, Report
from bayescrowd.cli.output import publish

app = App(name="close")


@app.default
def close(
    folder: Path,
    /,
    *,
    out: Annotated[Path | None, FOLDER] = None,
    rewards: str | None = None,
    mechanism: str | None = None,
    report: Report = True,
) -> None:
    """End a batch, and write its labels, whom to invite again, and what each worker is owed (payouts.csv).

    Parameters
    ----------
    folder
        The batch's folder.
    out
        The folder to write to; by default results/ inside it.
    rewards
        A sum to share out by the quality of work, if `serve` was given none. It must fit in the budget.
    mechanism
        How that quality is scored, as for `bayescrowd reward`; by default as the batch was set up.
    """
    from bayescrowd.live import Batch
    from bayescrowd.report.closing import sections

    batch = Batch.open(folder)
    publish(
        batch.close(rewards, mechanism), sections, batch.book.job.prompt, out or folder / "results", report
    )
