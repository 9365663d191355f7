"""The options of every command that takes logs."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from bayescrowd.cli.options import Flag
from bayescrowd.files import sources
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed

if TYPE_CHECKING:
    from bayescrowd import logs
    from bayescrowd.inference import Fitted, FormFit
    from bayescrowd.logs import ShardedLog, VoteLog

Logs = Annotated[
    list[Path],
    Parameter(
        help="Files of votes: a platform's exports or your own tables. Folders and zip files work too."
    ),
]
FitOrLogs = Annotated[
    list[Path], Parameter(help="A folder that `fit` or `analyze` wrote, or logs to fit first.")
]


@Parameter(name="*", group="Reading logs")
@dataclass(frozen=True)
class Reading:
    task: list[str] | None = None
    """The column that names the task, or 'row' if each row is one. Repeat it if several columns name it together."""
    worker: str | None = None
    """The column that names the worker; or 'filename' if each file is one worker's, or 'row' if each row is."""
    label: list[str] | None = None
    """The column of answers. For several, repeat it or use a `*`, as in `label*`. Inside JSON, write COLUMN.FIELD."""
    time: str | None = None
    """The column that says when a vote was given; it may hold a `*`."""
    gold: list[str] | None = None
    """A file or a column of answers that you know to be right; repeat it for several."""
    bonus: str | None = None
    """A file or a column of the bonuses that were on offer."""
    control: list[str] | None = None
    """A control question and its right answer, as `COLUMN=LABEL`; it may hold a `*`, and be repeated."""
    classes: str | None = None
    """Every class, separated by commas, when some may not occur in the votes."""
    keep_rejected: Flag = False
    """Count rejected work as votes."""
    judges: list[str] | None = None
    """The workers that are language models, by name or by a pattern with `*`; repeat it for several."""
    missing: list[str] | None = None
    """An answer that means "no answer", as in `--missing=-1`; repeat it for several."""
    where: list[str] | None = None
    """Keep only the rows with `COLUMN=VALUE` or `COLUMN!=VALUE`; repeat it for several."""
    ignore: list[str] | None = None
    """A column to leave out; it may hold a `*`, and be repeated."""
    encoding: str | None = None
    """The logs' encoding, such as cp1251, in place of the one that is detected."""
    answers: Literal["classes", "ratings", "pairs", "several"] | None = None
    """The kind of answer, where the file does not show it. 'several' is for boxes to tick."""
    sides: str | None = None
    """The answers that name each side of a pair, and a tie, as `LEFT,RIGHT[,TIE]`."""
    items: str | None = None
    """The two columns that hold a pair's items, as `COL,COL`; they may hold a `*`."""
    inputs: Path | None = None
    """A table with a `task` column and the tasks' own columns. Tasks that have no vote may be in it."""
    content: list[str] | None = None
    """A column of the tasks' text or numbers that helps to predict their labels. Repeat it, or use a `*`."""
    reading: Path | None = None
    """The `reading.json` of an earlier result, to reuse its options. Give 'none' to ignore a saved fit's."""
    question: list[str] | None = None
    """For a form with several questions: one of them, as `COLUMN` or `COLUMN=KIND`. Repeat it for each."""

    def read(
        self,
        paths: Sequence[Path],
        classes: Sequence[str] | None = None,
        answers: str | None = None,
        like: "logs.Reading | None" = None,
    ) -> "VoteLog":
        """Read the logs, and say how they were taken. The other arguments are a fit's that the votes are for."""
        from bayescrowd.logs import read
        from bayescrowd.logs.reading.columns.labels import key
        from bayescrowd.logs.reading.reading import class_names, reading_files

        if classes and not set(map(key, class_names(self.classes) or ())) <= set(map(key, classes)):
            raise InputError(f"the fit's classes are {listed(classes)}, and --classes cannot add to them")
        if answers and self.answers not in (None, answers):
            raise InputError(f"the fit is of {answers}, so --answers cannot be {self.answers}")
        options: dict[str, Any] = asdict(self) | {
            "classes": classes or self.classes,
            "answers": answers or self.answers,
            "like": like,
        }
        if options.pop("question"):
            raise InputError("this command takes one question at a time: name it with --label")
        log = self._asking(paths, lambda: read(paths, **options))
        sources.records().update(reading_files(log.reading))
        print(*log.notes, f"Read {log}.", sep="\n")
        return log

    def read_shards(self, folder: Path, scratch: str) -> "ShardedLog":
        from bayescrowd.logs import read_shards

        log = self._asking([folder], lambda: read_shards(folder, scratch=scratch, **asdict(self)))
        print(*log.notes, f"Read {log}.", sep="\n")
        return log

    def read_all(self, paths: Sequence[Path]) -> "VoteLog | dict[str, VoteLog]":
        """One log, or with `--question` one for each."""
        from bayescrowd.logs import read_form

        if not self.question:
            return self.read(paths)
        options = asdict(self)
        logs = self._asking(paths, lambda: read_form(paths, options.pop("question"), **options))
        for name, log in logs.items():
            print(*log.notes, f"Read {name!r}: {log}.", sep="\n")
        return logs

    def _asking[T](self, paths: Sequence[Path], work: Callable[[], T]) -> T:
        from bayescrowd.logs import ChoiceError

        try:
            return work()
        except ChoiceError as error:
            raise InputError(error.worded(self._command(paths))) from None

    def _command(self, paths: Sequence[Path]) -> list[str]:
        """The command as it was typed; or, where another program called us, one that reads the same logs."""
        from bayescrowd.logs.reading.reading import words

        if set(paths) <= {Path(word) for word in sys.argv[1:]}:
            return ["bayescrowd", *sys.argv[1:]]
        return ["bayescrowd", "read", *map(str, paths), "--out", "votes.csv", *words(asdict(self))]

    def fit(self, paths: Sequence[Path], seed: int) -> "Fitted | FormFit":
        """Open a saved fit, or fit the logs."""
        from bayescrowd.inference import fit, load
        from bayescrowd.logs.batches.book import prior_in
        from bayescrowd.logs.reading.sources import is_result

        if len(paths) > 1 or not is_result(paths[0]):
            return fit(self.read_all(paths), prior=prior_in(paths[0]), seed=seed)
        if self != READING:
            raise InputError(
                f"{paths[0]} is already fitted, so reading options cannot apply: leave them out, or give the logs"
            )
        return load(paths[0])


READING = Reading()
