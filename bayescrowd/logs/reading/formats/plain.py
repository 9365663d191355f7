"""Plain tables. A long one has a row for each vote; those that lack a task or a worker column may be wide."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from bayescrowd.files.tables.cells import folded
from bayescrowd.files.tables.objects import INNER, OUTER
from bayescrowd.logs.reading.columns import labels, names, nested
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import GOLD_NAMES, INPUT, LABEL_NAMES, TASK_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.columns.patterns import STAR, numbered, stem
from bayescrowd.logs.reading.columns.shaping import FILE, shaped
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.formats import doubts, surveys, wide
from bayescrowd.logs.reading.kinds import pairs
from bayescrowd.logs.reading.reading import Options, class_names
from bayescrowd.logs.reading.request import FILE_NAME, ROW, ChoiceError, Request
from bayescrowd.logs.reading.votes.judges import JUDGE_WORDS
from bayescrowd.logs.votelog import KINDS as ANSWERS
from bayescrowd.logs.votelog import PAIRS
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

KIND_COLUMN = "kind_of_answer"
_FORMAT = "a table of votes"
_GOLD_OR_BONUS = re.compile(r"gold\d+|bonus\d*")


def layout(sheets: Sequence[Sheet], request: Request) -> Layout:
    """The layout of one table, or of several that are read as one."""
    base = shaped(_start(sheets, request), request)
    if not len(base.sheet):
        return base
    doubts.check_files_are_workers(base, request)
    base = pairs.table(base, request) or base
    sheet = base.sheet
    paired = base.kind_of_answer == PAIRS
    asked = {base.find(name) for name in (*base.task, base.worker, *request.label) if name}
    asked |= {*base.answers, *base.inputs.values()} if paired else set()
    worker = base.worker or _worker(base, asked)
    base = _roles(replace(base, worker=worker), asked)
    guessed = not base.task
    task = base.task or _task(base, asked, request)
    base = _with_judges(base, base.find(worker) if worker else None, asked, request)
    used = {base.find(name) for name in (*task, worker, request.time) if name} | _spoken_for(base)
    # A nested column that has been opened lives on in its parts.
    used |= {column.rpartition(".")[0] for column in sheet.columns}
    base = replace(base, task=task, extras=tuple(column for column in sheet.columns if column not in used))
    base = replace(base, long=base.long and bool(task and worker))
    if not (task and worker):
        base = wide.layout(base, request)
    elif not (request.label or paired):
        base = replace(base, answers=_answers(base, request))
    label = request.label or base.answers
    if task and worker and guessed and len(label) == 1 and (column := base.find(label[0])):
        doubts.check_one_task(base, column, sampled=bool(request.judges or base.kind_of_worker))
    return surveys.with_spare_ids(base)


def _start(sheets: Sequence[Sheet], request: Request) -> Layout:
    """What the table's source or shape says before any column is chosen by its name."""
    if surveys.is_qualtrics(sheets[0]):
        return surveys.qualtrics(sheets[0])
    if surveys.is_form(sheets[0]) and request.worker != FILE_NAME:
        return surveys.form(sheets)
    sheet = sheets[0] if len(sheets) == 1 else Sheet.concat(sheets)
    if sheet.columns == [OUTER, INNER, "label"]:
        return _mapping(sheet, request)
    return Layout(
        sheet, _FORMAT, worker=None if request.worker else _nested_worker(sheet, request), long=True
    )


def _nested_worker(sheet: Sheet, request: Request) -> str | None:
    """Workers that are inside a list of annotations, or in a list beside the list of their labels."""
    if any(not nested.lengths(sheet, column) for column in sheet.find_all(*WORKER_NAMES)):
        return None
    # Outside a list, a `user` is more often the author of the text.
    inner = [
        path
        for path in names.inside(nested.leaves(sheet, sheet.columns), WORKER_NAMES)
        if "user" not in path.rpartition(".")[2] or nested.lengths(sheet, path.partition(".")[0])
    ]
    parents = {name.rpartition(".")[0] for name in request.label}
    inner = [path for path in inner if path.rpartition(".")[0] in parents] or inner
    if len(twins := [path for path in inner if path.rpartition(".")[2] == inner[0].rpartition(".")[2]]) > 1:
        raise ChoiceError(
            f"{sheet.name} has votes in several places, such as {listed(twins, 3)}",
            list(_by_paths(sheet, twins)),
            f"give their paths to {option('worker')} and {option('label')}, in which a * stands for any key",
        )
    listing = sheet.find_all(*WORKER_NAMES, *(f"{name}s" for name in WORKER_NAMES))
    return next(iter(inner + [column for column in listing if nested.lengths(sheet, column)]), None)


def _by_paths(sheet: Sheet, workers: Sequence[str]) -> Iterator[Options]:
    """Each field beside a worker as the label. A key that is a number is part of the task."""
    ids = [column for column in sheet.columns if folded(column).endswith("id")]
    key = sheet.find(*TASK_NAMES, *ids) or ROW
    leaves = nested.leaves(sheet, sheet.columns)
    for worker, path in product(workers, leaves):
        if path != worker and path.rpartition(".")[0] == worker.rpartition(".")[0]:
            who, label = (re.sub(r"(?<=\.)\d+(?=\.)", STAR, each, count=1) for each in (worker, path))
            yield {"task": [key, STAR] if STAR in who else key, "worker": who, "label": label}


def _mapping(sheet: Sheet, request: Request) -> Layout:
    """JSON that maps each task to its workers' labels, or each worker to her tasks' labels."""
    usual = {"task": OUTER, "worker": INNER}
    if request.task or request.worker:
        turned = request.worker == OUTER or request.task == (INNER,)
        return Layout(sheet, _FORMAT, task=(INNER if turned else OUTER,), worker=OUTER if turned else INNER)
    if len(sheet[OUTER].names) <= len(sheet[INNER].names):
        doubt = f"the outer keys of {sheet.name} may be tasks or workers"
        raise ChoiceError(doubt, [usual, {"task": INNER, "worker": OUTER}])
    return Layout(sheet, "a mapping of task to worker to label", task=(OUTER,), worker=INNER, unnamed=True)


def _roles(base: Layout, asked: set[str | None]) -> Layout:
    """The columns beside task, worker and label, among them all that `read` writes."""
    sheet = base.sheet
    worker = base.find(base.worker or "")

    def spare(*usual: str) -> str | None:
        return next((column for column in names.beside(sheet, worker, usual) if column not in asked), None)

    inputs = sheet.prefixed(INPUT) | (dict(base.inputs) if base.kind_of_answer else {})
    said = set(sheet[column].counts()) if (column := sheet.find(KIND_COLUMN)) else set()
    inputs |= {name: column for column in sheet.columns if _GOLD_OR_BONUS.fullmatch(name := folded(column))}
    inputs |= {"gold": gold} if (gold := spare(*GOLD_NAMES)) else {}
    currency = spare("currency")
    currencies = set(sheet[currency].counts()) if currency else set()
    return replace(
        base,
        inputs=inputs,
        details={
            name: each for name, each in sheet.prefixed(names.DETAIL).items() if each not in {*asked, worker}
        },
        time=base.time or spare(*names.TIME_NAMES),
        seconds=spare(*names.SECONDS_NAMES),
        status=spare("status", "assignment_status"),
        pay=spare("pay", "reward") if len(currencies) < 2 else None,
        currency=currencies.pop().upper() if len(currencies) == 1 else None,
        control=_flag(sheet, "control") if gold else None,
        sampling_weight=spare("sampling_weight") if gold else None,
        keep_rejected=_flag(sheet, "keep_rejected"),
        classes=_classes(sheet),
        kind_of_answer=said.pop() if len(said) == 1 and said <= set(ANSWERS) else base.kind_of_answer,
    )


def _with_judges(base: Layout, worker: str | None, asked: set[str | None], request: Request) -> Layout:
    """`kind` and `family` are about workers only if each worker has one, and some are models."""
    sheet = base.sheet
    kind, family = (
        column
        if column
        and column not in {*asked, *request.settled.details}
        and not (worker and sheet[column].varies_within(sheet[worker].codes))
        else None
        for column in (sheet.find("kind"), sheet.find("family"))
    )
    kind = kind if kind and _names_judges(sheet[kind], request) else None
    return replace(base, kind_of_worker=kind, family=family) if kind or request.judges else base


def _names_judges(kind: Coded, request: Request) -> bool:
    """A shard may have only the people of a log whose `kind` names judges, if no option does."""
    return bool(kind.among(*JUDGE_WORDS).any()) or (request.settled.judges and not request.judges)


def _spoken_for(base: Layout) -> set[str | None]:
    roles = {base.time, base.seconds, base.status, base.pay, base.control, base.keep_rejected}
    roles |= {base.kind_of_worker, base.family, base.sampling_weight}
    notes = {
        base.sheet.find("currency") if base.pay else None,
        base.sheet.find(KIND_COLUMN),
        base.sheet.find("classes") if base.classes else None,
    }
    return roles | notes | {*base.inputs.values(), *base.details.values()}


def _flag(sheet: Sheet, name: str) -> str | None:
    column = sheet.find(name)
    return (
        column if column and sheet[column].among("true", "false", "1", "0", "yes", "no", "").all() else None
    )


def _classes(sheet: Sheet) -> tuple[str, ...] | None:
    """The classes that `read` lists in one cell when the votes alone would not give them back."""
    column = sheet.find("classes")
    cells = list(sheet[column].counts()) if column else []
    try:
        listed = json.loads(cells[0]) if len(cells) == 1 else None
    except ValueError:
        return None
    return class_names(listed) if isinstance(listed, list) else None


def _task(base: Layout, asked: set[str | None], request: Request) -> tuple[str, ...]:
    sheet = base.sheet
    found = [column for column in sheet.find_all(*TASK_NAMES) if column not in asked]
    found = found or _own_id(base, asked, request) or names.inside(sheet.columns, TASK_NAMES)
    for other in found[1:]:
        if sheet[other].varies_within(sheet[first := found[0]].codes):
            raise ChoiceError(
                f"in {sheet.name} either {first!r} or {other!r} may name the task, or both together",
                [{"task": [first, other]}, {"task": first}, {"task": other}],
            )
    return tuple(found[:1])


def _own_id(base: Layout, asked: set[str | None], request: Request) -> list[str]:
    """An `id` that recurs. In a long table one that never does numbers the rows, not the tasks."""
    sheet = base.sheet
    worker = base.find(base.worker or "")
    if base.worker and STAR in base.worker and not worker:
        # With a worker to a column, each row is a task.
        if not sheet.find("id"):
            raise sheet.lacks("task column", "task", [{"task": ROW}])
        return sheet.find_all("id")
    one_label = len(request.label) == 1 and STAR not in request.label[0]
    by_file = worker in (FILE_NAME, FILE)
    again = worker and 2 * len(sheet[worker].names) <= len(sheet)
    labelled = one_label or sheet.find(*LABEL_NAMES, *names.LIST_NAMES)
    if not (by_file or labelled or again or (worker and "." in worker)):
        return []
    found = sheet.find_all("id")
    if by_file and not found:
        # The files share their tasks, so an id under any name is one that no file has twice.
        ids = [column for column in sheet.columns if re.search("(?i)(^|[_ -])(uu)?idx?$", column)]
        found = [each for each in ids if _once_a_file(sheet, each)]
    lone = by_file and len(sheet.paths.names) == 1
    found = [each for each in found if each not in asked and (lone or len(sheet[each].names) < len(sheet))]
    if (
        by_file
        and not found
        and len(sheet) > 2 * len(sheet.paths.names)
        and sheet.find(*LABEL_NAMES, "output")
    ):
        keys: list[Options] = [{"task": each} for each in sheet.columns if _once_a_file(sheet, each)]
        raise sheet.lacks("task column", "task", keys or [{"task": ROW}])
    return found[:1]


def _once_a_file(sheet: Sheet, column: str) -> bool:
    """Whether a column could name the tasks that the files share."""
    shared = len(sheet[column].names) < len(sheet) or len(sheet.paths.names) == 1
    return shared and len(Coded.joined([sheet.files, sheet[column]]).names) == len(sheet)


def _worker(base: Layout, asked: set[str | None]) -> str | None:
    sheet = base.sheet
    typed = [column for column in surveys.typed_ids(base) if sheet[column].filled.any()]
    found = [column for column in sheet.find_all(*WORKER_NAMES) or typed[:1] if column not in asked]
    found = [column for column in found if sheet[column].filled.any()] or found
    if found and folded(found[0]) not in ("worker", "workerid", "prolificpid"):
        rivals = [other for other in found[1:] if sheet[other].varies_within(sheet[found[0]].codes)]
        if rivals:
            raise ChoiceError(
                f"{sheet.name} has several columns that may name the worker",
                [{"worker": each} for each in (found[0], *rivals)],
            )
    return found[0] if found else base.spare_worker


def _answers(base: Layout, request: Request) -> tuple[str, ...]:
    """The columns of a long table whose names say that they hold answers."""
    sheet = base.sheet
    worker = base.find(base.worker or "")
    usual, last = (
        [column for column in names.beside(sheet, worker, each) if column in base.extras]
        for each in (LABEL_NAMES, (*names.LAST_LABEL_NAMES, *names.LIST_NAMES))
    )
    for pattern, family in numbered(base.extras).items():
        if folded(stem(pattern)) in (*LABEL_NAMES, "q"):
            usual.extend(family.values())
    found = usual or last
    # A model's reasoning, or the text that it judged, often has one of these names too.
    if len(base.extras) > 1 and not (request.classes or request.answers):
        found = [each for each in found if not labels.is_free_text(sheet[each])]
    if not found:
        offers: list[Options] = [{"label": each} for each in _series(base) or doubts.opinions(base)]
        if offers or not (found := usual or last):
            raise sheet.lacks("column of classes" if usual or last else "column of labels", "label", offers)
    for column in found:
        doubts.check_no_key(base, column)
        doubts.check_a_class(base, column)
    return tuple(found)


def _series(base: Layout) -> list[str]:
    """Patterns for numbered columns of a few classes, the last first, as answers follow what was shown."""
    families = {pattern: list(family.values()) for pattern, family in numbered(base.extras).items()}
    few = [pattern for pattern, columns in families.items() if len(columns) > 2]
    few = [
        each
        for each in few
        if len(Coded.concat([base.sheet[name] for name in families[each]]).names) <= labels.FEW
    ]
    return sorted(few, key=lambda pattern: -base.extras.index(families[pattern][0]))
