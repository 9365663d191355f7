"""Signs that the usual names of a long table's columns mislead."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from bayescrowd.logs.reading.columns import labels, nested
from bayescrowd.logs.reading.columns.coded import Coded, pairs, ranked
from bayescrowd.logs.reading.columns.names import DERIVED
from bayescrowd.logs.reading.columns.shaping import FILE
from bayescrowd.logs.reading.columns.sheet import Layout
from bayescrowd.logs.reading.reading import Options
from bayescrowd.logs.reading.request import FILE_NAME, ChoiceError, Request
from bayescrowd.logs.reading.votes.checks import FEW_LOST, is_shown
from bayescrowd.logs.reading.votes.judges import matching
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

_MOST_PATHS = 50
_FEW_TASKS = 5
_SAMPLE_ROWS = 50_000
_WORD = re.compile(r"[^\W\d_]+")
_PLACE = re.compile(r"(start|end)_?(offset)?|bbox|points", re.IGNORECASE)


def _keys(base: Layout) -> tuple[Coded, Coded] | None:
    """Each row's task and worker, if plain columns name them."""
    *task, worker = columns = [base.find(name) or "" for name in (*base.task, base.worker or "")]
    return (Coded.joined([base.sheet[each] for each in task]), base.sheet[worker]) if all(columns) else None


def opinions(base: Layout) -> dict[str, Coded]:
    """The columns and paths whose cells depend on both the task and the worker, as answers do."""
    found = {}
    paths = nested.leaves(base.sheet, base.extras)[:_MOST_PATHS]
    outer = {path.partition(".")[0] for path in paths}
    by_parent = {"": base}
    for name in (*(column for column in base.extras if column not in outer), *paths):
        parent = name.rpartition(".")[0] if name in paths else ""
        if parent not in by_parent:
            by_parent[parent] = replace(base, sheet=nested.opened(base.sheet, [name]))
        opened = by_parent[parent]
        if (keys := _keys(opened)) and (column := opened.find(name)):
            cells = opened.sheet[column]
            if all(cells.varies_within(key.codes) for key in keys):
                found[name] = cells
    return found


def check_no_key(base: Layout, column: str) -> None:
    """A label on which all workers always agree, beside a column on which they do not, is the answer key."""
    if len(base.extras) < 2 or not (keys := _keys(base)) or base.sheet[column].varies_within(keys[0].codes):
        return
    if (np.bincount(keys[0].codes[base.sheet[column].filled]) > 1).sum() < _FEW_TASKS:
        return
    classes = labels.keys(base.sheet[column])
    by_file = base.worker in (FILE_NAME, FILE)
    others = {
        name: cells for name, cells in opinions(base).items() if by_file or not labels.why_not_classes(cells)
    }
    alike = [name for name, cells in others.items() if classes & labels.keys(cells)]
    if alike or (by_file and others):
        readings: list[Options] = [{"label": name, "gold": column} for name in alike]
        raise ChoiceError(
            f"in {base.sheet.name}, {column!r} is the same for every worker, like an answer key",
            [*readings, *({"label": name} for name in alike or others)],
            f"name the column of votes with {option('label')}",
        )


def check_files_are_workers(base: Layout, request: Request) -> None:
    """Gold or a consensus that lies among the workers' files would pass for the best of them."""
    if base.worker not in (FILE_NAME, FILE) or len(everyone := base.sheet.short_names.values()) < 2:
        return
    workers = base.sheet[base.find(base.worker) or ""].in_use()
    # Words that most files have, as in labels_ann and labels_gold, say nothing of whose a file is.
    users = Counter(word for name in everyone for word in set(_WORD.findall(name.lower())))
    derived = [
        name
        for name in workers.index()[~matching(workers.names, request.judges)]
        if DERIVED.fullmatch("".join(w for w in _WORD.findall(name.lower()) if 2 * users[w] <= len(everyone)))
    ]
    if derived:
        raise ChoiceError(
            f"among the workers' files, {listed(derived, 4)} may hold a key or a summary, and no worker's own votes",
            [{"where": [f"{base.worker}!={name}" for name in derived]}],
            f"rename the file if it is a worker's; known labels go in {option('gold')}",
        )


def check_a_class(base: Layout, column: str) -> None:
    """The label of a span is no class of the task."""
    sheet = base.sheet
    parent = column.rpartition(".")[0]
    if parent and any(map(_PLACE.fullmatch, sheet.prefixed(parent + "."))):
        raise sheet.error(f"{parent!r} holds spans or shapes, which bayescrowd cannot analyse")


def check_one_task(base: Layout, label: str, sampled: bool) -> None:
    """An id may cover several tasks, as a question does the answers of several systems.

    If judges may have been `sampled` several times, their repeats say nothing.
    """
    if not (others := [name for name in base.extras if name != label]) or not (keys := _keys(base)):
        return
    sheet = base.sheet
    rows = sheet[label].filled & (keys[0].codes <= len(keys[0].names) * _SAMPLE_ROWS // len(sheet))
    task, worker, votes = (cells[rows].in_use() for cells in (*keys, sheet[label]))
    met, distinct = ranked(pairs(task.codes, worker.codes))
    repeats = 0 if sampled else len(met) - len(distinct)
    if repeats >= max(0.4 * len(met), FEW_LOST):
        return  # refused later, for the answers that it would lose
    for column in others:
        cells = sheet[column][rows].in_use()
        if not (cells.varies_within(task.codes) and cells.varies_within(worker.codes)):
            continue
        # A column with few values may differ wherever a worker meets a task again.
        parts = repeats >= np.clip(len(met) / 10, 2, 10) and len(cells.names) <= min(20, len(met) / 2)
        parts = parts and len(met) - len(np.unique(pairs(met, cells.codes))) <= repeats / 20
        if parts or is_shown(cells, task, votes) or _parts_votes(cells, task, votes):
            raise ChoiceError(
                f"in {sheet.name} the rows of one {base.task[0]!r} differ in {column!r}, and may be different tasks",
                [{"task": [*base.task, column]}, {"task": column}, {"task": list(base.task)}],
            )


def _parts_votes(cells: Coded, task: Coded, votes: Coded) -> bool:
    """Whether a task's votes agree clearly more where a column is equal, though it says little of the label alone."""
    finer = ranked(pairs(task.codes, cells.codes))[0]
    sizes = np.bincount(finer)
    gain = labels.kappa(votes.codes, finer) - labels.kappa(votes.codes, task.codes)
    # A kappa from n pairs is uncertain by about 1 / sqrt(n).
    error = 1 / math.sqrt(1 + sizes @ (sizes - 1) / 2)
    # Only a design gives every task the same few values equally often, so then it is for the votes to clear it.
    usual = np.bincount(sizes).argmax()
    if usual > 1 and np.count_nonzero(sizes == usual) >= 0.9 * len(task.names) * len(cells.names):
        return not gain < 0.15 - 2 * error
    if not gain > max(0.15, 3 * error):
        return False
    alone = labels.kappa(votes.codes, cells.codes)
    if len(cells.names) > len(task.names):
        return alone < 0.98  # a finer id, unless it merely spells out the vote
    # Confidence, and whether the vote was right, follow from how many others gave the same vote.
    same = ranked(pairs(task.codes, votes.codes))[0]
    support = np.bincount(same)[same] / task.tally[task.codes]
    explained = (np.bincount(cells.codes, support) / cells.tally)[cells.codes].var()
    return bool(alone < gain / 2 and explained < 0.05 * support.var())
