"""`read`: exports and tables in, one log out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow as pa

from bayescrowd import progress
from bayescrowd.files.tables import Table, named_table
from bayescrowd.files.tables.files import file_and_sheet
from bayescrowd.logs.batches.book import is_batch
from bayescrowd.logs.batches.reading import batch_log, with_tasks_of
from bayescrowd.logs.reading import formats, kinds, offering, sources
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.content import Values, is_named, lacking_content, with_content
from bayescrowd.logs.reading.gathering import gathered
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.reading import (
    NONE,
    Options,
    Reading,
    class_names,
    loaded,
    several,
    stated,
    without_columns,
    words,
)
from bayescrowd.logs.reading.request import ChoiceError, NoColumnError, Request
from bayescrowd.logs.reading.votes.assembly import Assembled, assemble
from bayescrowd.logs.reading.votes.offers import offers_from
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.tidy import tidy
from bayescrowd.logs.votelog import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option, quoted
from bayescrowd.messages.words import listed

type Known = Table | pd.Series | Mapping[Any, Any]
type Opened = Callable[[list[Note]], Iterable[tuple[Sheet, bool]]]


def read(
    source: Table | Iterable[Table],
    *,
    task: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | Sequence[str] | None = None,
    time: str | None = None,
    gold: Known | Sequence[Known] | None = None,
    bonus: Table | None = None,
    control: str | Sequence[str] | Mapping[str, Any] | None = None,
    classes: str | Iterable[Any] | None = None,
    keep_rejected: bool = False,
    judges: str | Sequence[str] | None = None,
    missing: Any = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    ignore: str | Sequence[str] | None = None,
    encoding: str | None = None,
    answers: str | None = None,
    sides: str | Sequence[Any] | None = None,
    items: str | Sequence[str] | None = None,
    inputs: Table | None = None,
    content: Any = None,
    reading: Reading | str | Path | None = None,
    like: Reading | None = None,
) -> VoteLog:
    """Read votes from exports, tables or data frames.

    Wherever a column is named, a dotted path reaches into nested JSON.

    Parameters
    ----------
    source : path, pandas.DataFrame, or several
        Exports or tables. A folder or a zip archive stands for the tables in it, and a batch's
        folder for its votes so far.
    task : str or list of str, optional
        The column that names the task, several for a compound key, or "row" for the row's number.
    worker : str, optional
        The column that names the worker, "filename" if each has her own file, or "row".
    label : str or list of str, optional
        The column of answers. A list, or a pattern with `*`, takes a vote from each column.
    time : str, optional
        The column or pattern that says when a vote was given, or "none".
    gold : column, path, pandas.DataFrame, mapping of task to label, or several, optional
        Known labels.
    bonus : column, path or pandas.DataFrame, optional
        The bonuses that were on offer.
    control : dict, optional
        The right answer for each column that is a planted question.
    classes : list, optional
        All the classes, in order, as for new votes on an old fit. For ratings these are the steps of a scale in
        words, and for several labels the boxes.
    keep_rejected : bool
        Count rejected work as votes.
    judges : str or list of str, optional
        The workers that are models, by name or by a pattern with `*`.
    missing : value or list, optional
        Answers that are no vote.
    where : str, list of str or dict, optional
        Keep only the rows with "COLUMN=VALUE" or "COLUMN!=VALUE". A dict gives columns their values.
    ignore : str or list of str, optional
        Columns to leave out.
    encoding : str, optional
        The logs' encoding, in place of the one that is detected.
    answers : {"classes", "ratings", "pairs", "several"}, optional
        The kind of answer, where the file does not show it.
    sides : list, optional
        The answers that name the left and the right of a pair, and perhaps a tie.
    items : list of str, optional
        The two columns, or patterns, that hold a pair's items.
    inputs : path or pandas.DataFrame, optional
        A table with a `task` column and the tasks' own columns. It may hold tasks that have no vote.
    content : str, list of str, array or pandas.DataFrame, optional
        What a fit is to use as evidence on each task: inputs by name or by a pattern with `*`, or "none". An array
        has a row for each row of `inputs`, or else for each of the log's `tasks`. A frame names its tasks in a
        `task` column, or else in its index.
    reading : Reading or path, optional
        An earlier log's `reading`, a result's folder or its `reading.json`. Other options go before it.
    like : Reading, optional
        The same, for votes that may come in another layout: its columns count only if the source has them all.
        Any `reading`, even "none", takes its place.

    Returns
    -------
    VoteLog
        Its `notes` say how the sources were taken, and what was left out.

    Raises
    ------
    ChoiceError
        If the sources allow several readings. It is an `InputError`, as is any other refusal.

    Examples
    --------
    >>> bc.read(pd.DataFrame({"task": [1, 1, 2], "worker": ["a", "b", "a"], "label": ["Yes", "yes", "No"]}))
    3 votes by 2 workers on 2 tasks, in 2 classes
    >>> bc.read("data/formats/long.csv", where="rater!=SIM4", missing="bird")
    25 votes by 3 workers on 9 tasks, in 2 classes
    """
    options = {
        "task": task, "worker": worker, "label": label, "time": time, "gold": gold, "bonus": bonus,
        "control": control, "classes": class_names(classes), "keep_rejected": keep_rejected, "judges": judges,
        "missing": missing, "where": where, "ignore": ignore, "answers": answers, "sides": sides, "items": items,
        "inputs": inputs, "content": content,
    }  # fmt: skip
    many = isinstance(source, Iterable) and not isinstance(source, str | pd.DataFrame | Mapping)
    tables = list(cast(Iterable[Table], source)) if many else [source]
    batches = {place: batch_log(str(each)) for place, each in enumerate(tables) if is_batch(each)}
    if len(tables) == len(batches) == 1:
        if not reading and not stated(options):
            return batches[0]
        options = with_tasks_of(batches[0], options)
        inputs, content = options["inputs"], options["content"]
    tables = [tidy(batches[place]) if place in batches else each for place, each in enumerate(tables)]
    opened = partial(sources.sheets, tables, [*several(gold), *several(bonus), inputs], encoding)
    with progress.bar("Reading"):
        if is_named(content):
            return _read(opened, options, reading, like)
        values = Values.of(content, inputs)
        return values.given_to(
            _read(opened, options | {"inputs": values.table, "content": NONE}, reading, like)
        )


def _read(
    opened: Opened, options: Options, reading: Reading | str | Path | None, like: Reading | None
) -> VoteLog:
    if reading or not like:
        return read_sheets(opened, {**options, "earlier": loaded(reading)}).log
    with suppress(NoColumnError):
        return read_sheets(opened, {**options, "earlier": like}).log
    log = read_sheets(opened, {**options, "earlier": without_columns(like)}).log
    return replace(log, notes=("Found the columns anew, since they are not the earlier batch's.", *log.notes))


def read_sheets(opened: Opened, options: Options) -> Assembled:
    """The log in some tables. `opened` gives them as `sources.sheets` does, each time that it is called."""
    options = stated(options)
    notes: list[Note] = []
    try:
        return _log(opened(notes), options, notes)
    except ChoiceError as error:
        doubt = error.with_traceback(None)
    # The tables are let go as they are read, so trying other readings needs them again.
    sheets = list(opened([]))
    likely = offering.likely(doubt, sheets, Request.of(options))
    raise offering.question(doubt, likely, lambda more: _log(sheets, offering.combined(options, more), []))


def _log(sheets: Iterable[tuple[Sheet, bool]], options: Options, notes: list[Note]) -> Assembled:
    request = Request.of(options)
    if inherited := words({keyword: getattr(request, keyword) for keyword in sorted(request.inherited)}):
        notes.append(f"Took from the earlier reading: {' '.join(map(quoted, inherited))}.")
    found = gathered(formats.layouts(sheets, request, notes), request, notes)
    found = kinds.decided(found, request, notes)
    # Arrow holds on to the memory of the text that was just coded, and NumPy cannot use it.
    pa.default_memory_pool().release_unused()
    found = _with_offers(
        found, _side_tables(several(options.get("bonus")), "bonus", found.bonus_names), notes
    )
    golds = _side_tables(several(options.get("gold")), "gold", found.gold_names)
    assembled = assemble(
        found, golds, request, notes, *named_sheets(several(options.get("inputs")), "inputs")
    )
    if "content" in request.inherited and not assembled.log.inputs.size and request.content != (NONE,):
        raise lacking_content(request.content)
    return assembled._replace(log=with_content(assembled.log, request.content))


def _side_tables(options: Sequence[Any], role: str, columns: Sequence[str]) -> list[Sheet]:
    """The tables of gold or of bonuses: whatever was given that did not turn out to name a column."""
    tables = [each for each in options if not (isinstance(each, str) and each in (NONE, *columns))]
    for each in tables:
        if isinstance(each, str) and not file_and_sheet(each)[0].exists():
            raise InputError(f"{option(role, each)} is neither a file nor a column of the log")
    return named_sheets(tables, role)


def named_sheets(tables: Sequence[Known | Sheet], role: str) -> list[Sheet]:
    """Each under a name of its own, by which notes count it. A file that is given twice is there once."""
    found = {}
    for place, each in enumerate(tables, 1):
        name = f"the {role} frame" if len(tables) == 1 else f"{role} frame {place}"
        sheet = each if isinstance(each, Sheet) else Sheet(*named_table(_as_table(each, role), name))
        found[sheet.name] = sheet
    return list(found.values())


def _as_table(known: Known, role: str) -> Any:
    if not isinstance(known, pd.Series | Mapping):
        return known
    series = pd.Series(known, dtype=object)
    return pd.DataFrame({"task": series.index, role: series.to_numpy()})


def _with_offers(found: Gathered, tables: Sequence[Sheet], notes: list[Note]) -> Gathered:
    if tables:
        offers = offers_from(tables[0], found.answers, notes)
        return replace(found, answers=found.answers.with_values(bonus=offers))
    if found.bonus_names:
        notes.append(f"Took the bonus on offer from {listed(found.bonus_names)}.")
    return found
