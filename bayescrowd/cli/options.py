"""Options that several commands share."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bayescrowd import jobs


def _writable_folder(_: object, folder: Path | None) -> None:
    from bayescrowd.files.storage import check_folder

    if folder:
        check_folder(folder)


def _writable_table(_: object, path: Path | None) -> None:
    from bayescrowd.files.storage import check_file, check_table

    if path:
        check_file(path)
        check_table(path)


# These are checked as the command line is read, so that no work is done in vain.
FOLDER = Parameter(validator=_writable_folder)
TABLE = Parameter(validator=_writable_table)
Out = Annotated[Path, FOLDER, Parameter(help="The folder to write to.")]
OutFile = Annotated[Path, TABLE, Parameter(help="The file to write.")]
MaxError = Annotated[
    float | None,
    Parameter(
        help="The share of wrong labels that you can accept, such as 0.05. labels.csv then marks as `accepted` "
        "as many labels as that allows."
    ),
]
Seed = Annotated[
    int, Parameter(help="The same seed gives the same result.", validator=validators.Number(gte=0))
]
Flag = Annotated[bool, Parameter(negative="")]
Report = Annotated[bool, Parameter(help="Write report.html.")]


@Parameter(name="*", group="Where to compute")
@dataclass(frozen=True)
class Computing:
    threads: int | None = None
    """How many threads to use; by default one for each processor core."""
    scheduler: str | None = None
    """The address of a Dask scheduler to run the jobs on."""

    def executor(self) -> AbstractContextManager[None]:
        return jobs.cluster(self.scheduler) if self.scheduler else jobs.threads(self.threads)


COMPUTING = Computing()
