"""From the requester's tables of tasks and of known answers to the one that a batch stores."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.files.tables import Table, as_text, find_column, named_table, needed_column
from bayescrowd.files.tables.cells import folded
from bayescrowd.files.tables.files import file_and_sheet
from bayescrowd.logs.batches.job import EXPLANATION, GOLD, INPUT, PRACTICE, SIMULATED, TASK
from bayescrowd.logs.batches.question import LEFT, RIGHT, Question
from bayescrowd.logs.reading.columns.names import GOLD_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.content import columns_named
from bayescrowd.logs.reading.tasks import input_name
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed

MOST_TASKS = 5_000_000
MOST_PRACTICE = 3
# At most one known answer in this many is spent on practice.
GOLD_A_PRACTICE = 3
# Of many items, each is in about twice this many pairs.
PARTNERS = 15
ID_NAMES = TASK, "task_id", "id", "item_id"
ANSWER_NAMES = *GOLD_NAMES, "label"
_SIDES = LEFT, RIGHT


class Tasks(NamedTuple):
    table: pd.DataFrame
    shown: tuple[str, ...]
    items: int
    id_type: str | None
    """That of a frame's ids, if they are whole numbers."""


def tasks_of(source: Table, question: Question, gold: Any, show: Sequence[str], seed: int) -> Tasks:
    given, name = named_table(source, "the table of tasks")
    _check_size(given, name)
    column = find_column(given, *ID_NAMES, *["item"] * question.has_sides)
    ids = given[column] if column else pd.Series(np.arange(1, len(given) + 1))
    table = _as_inputs(given.drop(columns=column or [])).assign(**{TASK: _checked_ids(ids, name)})
    items = len(table) if question.has_sides and not set(_SIDES) <= set(table) else 0
    table, gold = _without_gold_column(table, gold)
    known = _known(gold)
    if items:
        table = _as_pairs(
            table if column or table.shape[1] > 2 else _named_by_input(table, name), known, seed
        )
    shown = _shown(table, question, show, name)
    stored = _stored(table if known is None else _with_gold(table, known, shown), question)
    is_typed = (
        not items and ids.dtype.kind in "iu" and isinstance(source, pd.DataFrame) and len(stored) == len(ids)
    )
    return Tasks(stored, shown, items, ids.dtype.name if is_typed else None)


def _check_size(table: pd.DataFrame, name: str) -> None:
    if not 0 < len(table) <= MOST_TASKS:
        raise InputError(f"a batch takes from 1 to {MOST_TASKS:,} tasks, and {name} has {len(table):,}")
    task = find_column(table, *ID_NAMES)
    if task and find_column(table, *WORKER_NAMES) and table[task].duplicated().any():
        raise InputError(
            f"{name} looks like a log of votes, and a batch needs a table with one row for each task. To analyse "
            "votes that you already have, use `bayescrowd analyze`"
        )


def _as_inputs(table: pd.DataFrame) -> pd.DataFrame:
    """Text, under names that no result's column has."""
    own = {name: name for name in (*_SIDES, SIMULATED)}
    columns = {own.get(folded(name), input_name(str(name))): as_text(cells) for name, cells in table.items()}
    return pd.DataFrame(columns, table.index).reset_index(drop=True)


def _checked_ids(ids: pd.Series, source: str) -> pd.Series:
    names = as_text(ids).reset_index(drop=True)
    if (blank := names == "").any():
        raise InputError(f"{source}: row {blank.argmax() + 1} below the header has no id")
    if (again := names.duplicated()).any():
        raise InputError(f"{source} has the id {listed(names[again][:1])} twice: give each task one row")
    return names


def _named_by_input(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """A plain list of items needs no ids."""
    return pd.DataFrame({TASK: _checked_ids(table.iloc[:, 0], source)})


def _as_pairs(items: pd.DataFrame, known: pd.DataFrame | None, seed: int) -> pd.DataFrame:
    """All pairs of a few items. Of many, neighbours in several random orders, so that all are joined."""
    if (count := len(items)) < 2:
        raise InputError("pairs need at least two items, or a table with the columns left and right")
    if count > 2 * PARTNERS:
        rng = np.random.default_rng(seed)
        orders = [rng.permutation(count) for _ in range(PARTNERS)]
        pairs = np.concatenate([np.c_[order, np.roll(order, 1)] for order in orders])
    else:
        pairs = np.array(list(combinations(range(count), 2)))
    pairs = np.unique(np.sort(pairs), axis=0)
    if known is not None:
        planted = np.column_stack([_places(known, side, items[TASK]) for side in _SIDES])
        pairs = np.concatenate(
            [pairs[~pd.MultiIndex.from_arrays(pairs.T).isin(np.sort(planted).tolist())], planted]
        )
    sides = [
        items.iloc[rows]
        .reset_index(drop=True)
        .add_prefix(f"{side}_")
        .rename(columns={f"{side}_{TASK}": side})
        for side, rows in zip(_SIDES, pairs.T, strict=True)
    ]
    return _with_pair_ids(pd.concat(sides, axis=1))


def _with_pair_ids(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{TASK: table[LEFT] + "|" + table[RIGHT]})


def _places(known: pd.DataFrame, side: str, items: pd.Series) -> Any:
    places = pd.Index(items).get_indexer(known[needed_column(known, "the gold", side)])
    if (places < 0).any():
        raise InputError(
            f"the gold names the item {listed(known[side][places < 0][:1])}, which the table lacks"
        )
    return places


def _shown(table: pd.DataFrame, question: Question, show: Sequence[str], source: str) -> tuple[str, ...]:
    """By default every input that is no answer. A side's own columns take the place of its name."""
    inputs = table.drop(columns=[TASK, SIMULATED], errors="ignore")
    hidden = {folded(input_name(name)) for name in (*ANSWER_NAMES, EXPLANATION)}
    hidden |= {f"{side}{name}" for side in _SIDES for name in (*hidden, folded(SIMULATED))}
    shown = [column for name in show for column in columns_named(inputs, name, "show")]
    shown = shown or [name for name in inputs if folded(name) not in hidden]
    if question.has_sides:
        own = {
            side: [name.removeprefix(side) for name in shown if name.startswith(f"{side}_")]
            for side in _SIDES
        }
        if sorted(own[LEFT]) != sorted(own[RIGHT]):
            raise InputError("each column such as left_text that is shown needs its twin, such as right_text")
        if (same := table[LEFT] == table[RIGHT]).any():
            raise InputError(
                f"{source}: row {same.argmax() + 1} below the header has the same item on both sides"
            )
        shown = [name for name in shown if name not in _SIDES] + [*_SIDES] * (not own[LEFT])
    if not shown:
        raise InputError(f"{source} has only ids: add a column for workers to see, such as text")
    if (blank := (inputs[shown] == "").all(axis=1)).any():
        raise InputError(
            f"{source}: the task {listed(table[TASK][blank][:1])} has nothing to show: delete its row"
        )
    return tuple(dict.fromkeys(shown))


def _without_gold_column(tasks: pd.DataFrame, gold: Any) -> tuple[pd.DataFrame, Any]:
    """A column of known answers becomes a table of its own, so that neither workers nor the model see it."""
    if not isinstance(gold, str) or file_and_sheet(gold)[0].exists():
        return tasks, gold
    if not (column := find_column(tasks, input_name(gold))):
        raise InputError(f"{option('gold', gold)} is neither a file nor a column of the tasks")
    rest = tasks.drop(columns=column)
    return rest, rest.assign(**{GOLD: tasks[column]})


def _known(gold: Any) -> pd.DataFrame | None:
    """Rows with `gold`, and with an id or inputs. They come from a table or a mapping."""
    if gold is None:
        return None
    if isinstance(gold, Mapping | pd.Series):
        gold = pd.Series(gold, dtype=object).rename_axis(TASK).reset_index(name=GOLD)
    table, name = named_table(gold, "the gold")
    label = needed_column(table, name, *ANSWER_NAMES, "answer")
    column = find_column(table, *ID_NAMES)
    known = _as_inputs(table.drop(columns=[label, *filter(None, [column])]))
    known[GOLD] = table[label].to_numpy(object)
    if column:
        known[TASK] = _checked_ids(table[column], name)
    known = known[as_text(known[GOLD]) != ""].reset_index(drop=True)
    if known.empty:
        raise InputError(f"{name} has no known answer: fill in its column {label!r}")
    return known


def _with_gold(table: pd.DataFrame, known: pd.DataFrame, shown: Sequence[str]) -> pd.DataFrame:
    """Known answers go to the tasks with their ids or inputs. Others become tasks, if they have all that is shown."""
    keys = (
        [TASK] if TASK in known else [name for name in (_SIDES if LEFT in known else shown) if name in known]
    )
    if not keys:
        raise InputError(f"the gold needs a column named task, or the columns {listed(shown)}")
    own = known[[*keys, GOLD, *[EXPLANATION] * (EXPLANATION in known)]].drop_duplicates(keys)
    table = table.drop(columns=own.columns.difference(keys), errors="ignore").merge(own, "left", keys)
    new = known[
        known[keys].merge(table[keys].drop_duplicates(), "left", indicator=True)["_merge"] == "left_only"
    ]
    if len(new) and (lacking := [name for name in shown if name not in new]):
        raise InputError(
            f"the gold has {counted(len(new), 'task')} that the table lacks, such as {listed(new[keys[0]][:1])}: "
            f"correct the ids, or give those tasks the columns {listed(lacking)}"
        )
    if TASK not in new:
        new = new.assign(**{TASK: [f"gold-{number + 1}" for number in range(len(new))]})
    return (
        pd.concat([table, new[new.columns.intersection(table.columns)]], ignore_index=True)
        if len(new)
        else table
    )


def _stored(table: pd.DataFrame, question: Question) -> pd.DataFrame:
    none = pd.Series(None, table.index, "str")
    gold = none.copy()
    for place, row in table[table[GOLD].notna()].to_dict("index").items() if GOLD in table else ():
        gold[place] = _spelled(question, row)
    if gold.notna().all():
        raise InputError(
            f"every task has a known answer, so there is nothing to label: give {option('gold')} for a few"
        )
    explanation = table.get(EXPLANATION, none).fillna("")
    own = {TASK: table[TASK], GOLD: gold, PRACTICE: _practice(gold, explanation)}
    own |= {EXPLANATION: explanation.where(gold.notna(), ""), SIMULATED: table.get(SIMULATED, none)}
    inputs = table.drop(columns=list(own), errors="ignore").fillna("")
    return pd.concat([pd.DataFrame(own), inputs.add_prefix(INPUT)], axis=1)


def _spelled(question: Question, row: Mapping[str, Any]) -> str:
    """Gold for a pair may name the winner."""
    winner = [side for side in _SIDES if question.has_sides and row[side] == str(row[GOLD])]
    try:
        return question.spelled(winner[0] if winner else row[GOLD])
    except InputError as error:
        raise InputError(f"in the gold of the task {listed([row[TASK]])}, {error}") from None


def _practice(gold: pd.Series, explanation: pd.Series) -> pd.Series:
    """Those with an explanation come first, and then those of different answers."""
    known = pd.DataFrame({"bare": explanation == "", "gold": gold}).dropna()
    known["turn"] = known.groupby(["bare", "gold"]).cumcount()
    count = min(MOST_PRACTICE, len(known) // GOLD_A_PRACTICE)
    return pd.Series(gold.index.isin(known.sort_values(["bare", "turn"], kind="stable").index[:count]))
