"""Pairs: two columns of items, and an answer that names the winner or its side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import coded, labels, names
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import (
    DETAIL,
    GOLD_NAMES,
    INPUT,
    LABEL_NAMES,
    TASK_NAMES,
    WORKER_NAMES,
)
from bayescrowd.logs.reading.columns.patterns import STAR
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import Note, left_out
from bayescrowd.logs.reading.reading import class_list
from bayescrowd.logs.reading.request import ChoiceError, Request
from bayescrowd.logs.reading.votes.checks import FEW_LOST
from bayescrowd.logs.reading.votes.gold import Gold
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.votelog import OUTCOMES, PAIRS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, Ints

ANONYMOUS = "anonymous"
_SIDES = "left", "right"
_TASK = "(pair)"
_WORKER = "(anonymous)"
_WINNER = "(winner)"
_WINNERS = "winner", "preferred", "preference", "chosen", "better", "selected", *LABEL_NAMES
_ENDINGS = ("left", "right"), ("a", "b"), ("1", "2"), ("first", "second"), ("x", "y")
_TIES = (
    "tie", "tie (bothbad)", "both_bad", "both bad", "draw", "equal", "same", "both", "neither", "=", "a=b",
    "no preference", "no difference",
)  # fmt: skip
_ITEMS = re.compile("left|model|system|item")
_STEMS = "", *(word + gap for word in ("model", "item", "system", "response", "option") for gap in "_ ")
_WORDS = *((stem + a, stem + b) for stem in _STEMS for a, b in _ENDINGS[:4]), ("a>b", "b>a"), ("a>>b", "b>>a")
_NO_VOTE = "", "n/a", "?", *labels.EMPTY, *labels.NOT_GIVEN
_UNKNOWN = -1
_TOP_ROWS = 100
_MOST_ALIKE = 0.25


def with_items(layout: Layout, request: Request) -> Layout:
    """The layout with `left` and `right` among its inputs, if its answers are about two items."""
    if layout.items or request.answers not in (None, PAIRS):
        return layout
    answers = [
        column for name in request.label or layout.answers for column in layout.matching(name).values()
    ]
    shown = {name: name for name in layout.extras if name not in answers} | dict(layout.inputs)
    # A worker's several answers in one row are each about items of their own, which only the user can name.
    one_pair = len(answers) == 1 or (request.answers and answers and layout.worker in (None, STAR))
    items = request.items or (_items(layout.sheet, shown, answers[0], request) if one_pair else ())
    return _with_items(layout, items) if items else layout


def table(base: Layout, request: Request) -> Layout | None:
    """For a plain table with a row for each comparison: its layout with a task, a worker and a label."""
    if request.answers not in (None, PAIRS) or len(request.label) > 1:
        return None
    sheet = _with_winner(base.sheet)
    label = base.find(request.label[0]) if request.label else sheet.find(_WINNER, *_WINNERS)
    shown = {
        name.removeprefix(INPUT): name
        for name in sheet.columns
        if name != label and not name.startswith(DETAIL)
    }
    if not (label or request.label or request.classes):
        _ask_for_winners(sheet, shown)
    if not label or not (items := request.items or _items(sheet, shown, label, request)):
        return None
    base = _with_items(replace(base, sheet=sheet, answers=(label,)), items)
    worker = base.worker or sheet.find(*WORKER_NAMES)
    usual = [name for name in sheet.find_all(*TASK_NAMES, "prompt_id", "prompt") if name not in items]
    task = base.task or tuple(usual[:1])
    if task and worker:
        return replace(base, task=task, worker=worker)
    prompts = [sheet[base.one(name, "task")] for name in task]
    key = Coded.joined([*prompts, *_in_order(*(sheet[base.one(name, "items")] for name in items))])
    who = sheet[base.one(worker, "worker")] if worker else Coded.constant(ANONYMOUS, len(sheet))
    if base.task:
        # A worker has one vote on a task, so nameless votes on one are by different workers.
        return replace(base, sheet=sheet.with_columns({_WORKER: _numbered(who, key)}), worker=_WORKER)
    sheet = sheet.with_columns({_TASK: _numbered(key, who)} | ({} if worker else {_WORKER: who}))
    return replace(base, sheet=sheet, task=(_TASK,), worker=worker or _WORKER).with_notes(
        "Took each pair as a task, and a worker's repeat of it as a further task; "
        f"if a column holds the prompts, name it with {option('task')}."
    )


def _with_items(layout: Layout, items: Sequence[str]) -> Layout:
    """Patterns give the inputs left1, left2 and so on, which go to their questions as any others do."""
    named = zip(_SIDES, items, strict=True)
    sides = {
        side + part: column for side, name in named for part, column in layout.needed(name, "items").items()
    }
    inputs = {name: column for name, column in layout.inputs.items() if column not in sides.values()}
    return replace(
        layout,
        inputs=sides | {name: column for name, column in inputs.items() if name not in sides},
        extras=tuple(column for column in layout.extras if column not in sides.values()),
        kind_of_answer=PAIRS,
        items=tuple(items),
    )


def _ask_for_winners(sheet: Sheet, shown: Mapping[str, str]) -> None:
    """Columns of any name hold winners if their cells are the names of two other columns."""
    people = names.people(sheet.columns)
    for items in (each for each in _opposites(shown) if _ITEMS.search(folded(each[0]))):
        words = [name.lower() for name in items]
        fitting = [each for each in shown.values() if sheet[each][:_TOP_ROWS].among(*words).any()]
        allowed = *words, *_TIES, *_NO_VOTE, "error"
        winners = [each for each in fitting if each not in people and sheet[each].among(*allowed).all()]
        if winners:
            doubt = (
                f"in {sheet.name}, {listed(winners)} may name the winner of {items[0]!r} against {items[1]!r}"
            )
            together = {"label": winners, "items": class_list(items)}
            alone = [together | {"label": [each]} for each in winners]
            raise ChoiceError(doubt, [together, *alone])


def _with_winner(sheet: Sheet) -> Sheet:
    """Some tables have a column for each outcome, and some only a winner and a loser."""
    if len(ends := sheet.find_all("winner", "loser")) == 2 and not sheet.find(*_SIDES):
        # The sides are unknown. With the winner always on the left, every worker would seem to lean that way.
        turned = np.random.default_rng(0).random(len(sheet)) < 0.5
        best, worst = (sheet[column] for column in ends)
        return sheet.without(ends[1]).with_columns(
            {"left": worst.where(turned, best), "right": best.where(turned, worst)}
        )
    if len(flags := sheet.find_all("winner_model_a", "winner_tie", "winner_model_b")) < 3:
        return sheet
    won = np.array([sheet[column].among("1", "true") for column in flags])
    winner = Coded.merged(np.where(won.sum(axis=0) == 1, won.argmax(axis=0), 3), [*OUTCOMES, ""])
    return sheet.without(*flags).with_columns({_WINNER: winner})


def _opposites(named: Mapping[str, str]) -> list[tuple[str, str]]:
    """The values whose names are alike but for their side."""
    plain = {folded(name): value for name, value in named.items()}
    return [
        (value, plain[other])
        for name, value in plain.items()
        for first, second in _ENDINGS
        for other in {
            re.sub(f"{first}(?=(id|name)?$)", second, name),
            re.sub(f"^{first}(?=...)", second, name),
        }
        if other != name and other in plain
    ]


def _items(sheet: Sheet, shown: Mapping[str, str], label: str, request: Request) -> tuple[str, ...]:
    """Two columns that are named alike but for their side. Systems go before their outputs, which are finer."""
    if request.classes:
        return ()
    found = _opposites(shown)
    if not found and len(shown) == 2 and (request.answers or sheet[label].among(*OUTCOMES, "").all()):
        found = [(*shown.values(),)]  # type: ignore[list-item]
    found = [each for each in found if request.answers or _are_compared(sheet, each, sheet[label])]
    # What often meets itself, as a text's sentiment does, describes the items.
    found = [each for each in found if _alike(sheet[each[0]], sheet[each[1]]).mean() <= _MOST_ALIKE] or found
    found.sort(
        key=lambda each: (each != _SIDES, not _ITEMS.search(folded(each[0])), len(sheet[each[0]].names))
    )
    rivals = [each for each in found[1:] if sheet[found[0][0]].varies_within(sheet[each[0]].codes)]
    if rivals and not _ITEMS.search(folded(found[0][0])):
        readings = [{"items": class_list(each)} for each in (found[0], *rivals)]
        raise ChoiceError(f"{sheet.name} has several pairs of columns that may hold the items", readings)
    return next(iter(found), ())


def _alike(left: Coded, right: Coded) -> Bools:
    return np.asarray(left.filled & (left.places_in(right.names) == right.codes))


def _are_compared(sheet: Sheet, items: tuple[str, str], given: Coded) -> bool:
    """Whether most answers name a side or an item, and there is something to rank."""
    left, right = (sheet[each] for each in items)
    by_side = given.among(*_SIDES, *_TIES, *(name.lower() for name in items), "model_a", "model_b")
    # Between option_1 and option_2, the name of one is as likely to be the task's class.
    by_name = (_alike(given, left) | _alike(given, right)) & ~by_side & bool(_ITEMS.search(folded(items[0])))
    fitting = (by_side | by_name).sum() > 0.7 * given.filled.sum() and not given.among(*_TIES[1:], "").all()
    return bool(fitting and (by_name.any() or _recur(left, right)))


def _recur(left: Coded, right: Coded) -> bool:
    """Whether items meet several others, or are a few systems. Otherwise there is nothing to rank."""
    items = len(Coded.concat([left, right]).in_use().names)
    return items == 2 or items < 1.8 * len(Coded.joined(_in_order(left, right)).names)


def _in_order(left: Coded, right: Coded) -> list[Coded]:
    both = Coded.concat([left, right]).in_order()
    return [Coded(codes, both.names) for codes in np.sort(both.codes.reshape(2, -1), axis=0)]


def _numbered(key: Coded, group: Coded) -> Coded:
    """With #2 on the second of a group's rows for one key, and so on."""
    keys = coded.pairs(key.codes, group.codes)
    again = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    if not again.any():
        return key
    codes, distinct = coded.ranked(coded.pairs(key.codes, again))
    own, number = np.divmod(distinct, again.max() + 1)
    suffix = pd.Index(["", *(f"#{each + 2}" for each in range(again.max()))])
    return Coded(codes, Coded.of(pd.Series(key.index()[own] + suffix[number])).names)


def _by_side(label: Coded, sides: Sequence[str]) -> Coded:
    """With our own words for these answers."""
    ours = dict(zip(map(labels.key, sides), (*_SIDES, "tie"), strict=False))
    return label.mapped(lambda name: ours.get(labels.key(name), name)) if sides else label


def _read(label: Coded, left: Coded, right: Coded, source: str, sides: Sequence[str] = ()) -> Ints:
    """0 for left, 1 for a tie, 2 for right. An item's own name goes before a usual word for a side."""
    label = _by_side(label, sides)
    few = len(label.names) < labels.MOST_CLASSES
    words = label.mapped(lambda name: str(labels.key(name))) if few else label
    for_left, for_right = zip(_SIDES, *(() if sides else _WORDS), strict=True)
    marks = [_alike(label, left), _alike(label, right), words.among(*for_left), words.among(*for_right)]
    outcome = np.select([*marks, words.among(*_TIES)], [0, 2, 0, 2, 1], _UNKNOWN)
    if (strange := (outcome == _UNKNOWN) & ~label.among(*_NO_VOTE)).any():
        given = label[~label.among(*_NO_VOTE)].counts()
        orders = _opposites({name: name for name in given}) if len(given) <= 3 and not sides else []
        raise ChoiceError(
            f"{source} has {listed(label[strange].counts(), 4)}, but the answer to a pair is one of its two items, "
            "left, right or tie",
            [{"sides": class_list([*each, *set(given).difference(each)])} for each in orders],
            f"give your words for left, right and a tie, as in {option('sides', 'left,right,Unsure')}, or name an "
            f"answer that is no vote with {option('missing')}",
        )
    return outcome


def _implied_sides(label: Coded, left: Coded, right: Coded, items: Sequence[str]) -> Sequence[str]:
    """Where every answer is 1 or 2, those are sides, even in a row whose item has such a name."""
    decided = ~label.among(*_TIES, *_NO_VOTE)
    if (_alike(label, left) | _alike(label, right))[decided].all():
        return ()
    columns = [name.rpartition(".")[2].lower() for name in items]
    return next((each for each in (columns, *_ENDINGS[:4]) if label.among(*each)[decided].all()), ())


def spelled(found: Gathered, notes: list[Note]) -> Gathered:
    """Each task has one pair, the way round that most of its workers saw it, and the labels are about that."""
    answers = found.answers
    if not set(_SIDES) <= set(answers.inputs):
        raise InputError(
            f"{found.name} has no two columns of items, such as left and right, or model_a and model_b: "
            f"name them with {option('items')}"
        )
    left, right = (answers.inputs[name] for name in _SIDES)
    words = found.reading.sides or _implied_sides(answers.text["label"], left, right, found.reading.items)
    outcome = _read(answers.text["label"], left, right, found.name, words)
    first, second = _in_order(left, right)
    task = answers.text["task"]
    if first.varies_within(task.codes) or second.varies_within(task.codes):
        task = Coded.joined([task, first, second]).blanked(~task.filled)
    backward = left.places_in(first.names) != first.codes
    turned: Bools = (2 * np.bincount(task.codes, backward, len(task.names)) > task.tally)[task.codes]
    swapped = backward != turned
    sides = {"left": second.where(turned, first), "right": first.where(turned, second)}
    label = Coded.merged(np.where(outcome < 0, 3, np.where(swapped, 2 - outcome, outcome)), [*OUTCOMES, ""])
    answers = answers.with_text(task=task, label=label).with_values(swapped=swapped)
    if "gold" in answers.text:
        answers = answers.with_text(
            gold=_by_name(_by_side(answers.text["gold"], words), left, right, f"the gold in {found.name}")
        )
    unusable = (first.codes == second.codes) | ~left.filled | ~right.filled
    lost = np.count_nonzero(unusable & label.filled)
    notes.append(left_out(lost, "answer", " without two different items"))
    items = Coded.concat([left, right])
    if len(items.names) < labels.MOST_CLASSES:
        twins = [each for each in labels.spellings(items).values() if len(each) > 1]
        notes += [
            f"Took {listed(each)} as different items: if they are one, correct the table."
            for each in twins[:3]
        ]
    if lost >= FEW_LOST and lost > _MOST_ALIKE * label.filled.sum():
        raise InputError(
            f"{counted(lost, 'answer')} in {found.name} lack two different items in {listed(found.reading.items)}: "
            f"name the items' columns with {option('items')}, or leave such rows out with {option('where')}"
        )
    answers = replace(
        answers, inputs=sides | {name: each for name, each in answers.inputs.items() if name not in sides}
    )
    return replace(found, answers=answers.only(~unusable), classes=None)


def _by_name(label: Coded, left: Coded, right: Coded, source: str) -> Coded:
    """Gold names its winner, so that it holds whichever way round the pair is."""
    outcome = _read(label, left, right, source)
    return left.where(outcome == 0, right.where(outcome == 2, Coded.merged((outcome == 1) * 1, ["", "tie"])))


def gold_table(sheet: Sheet, words: Sequence[str]) -> Sheet:
    column = sheet.find(*GOLD_NAMES, *_WINNERS)
    sheet = sheet.with_columns({column: _by_side(sheet[column], words)} if column else {})
    sides = sheet.find_all(*_SIDES) or sheet.find_all("model_a", "model_b")
    if not column or len(sides) < 2:
        return sheet
    left, right = (sheet[each] for each in sides)
    gold = _by_name(sheet[column], left, right, f"the gold in {sheet.name}")
    name = column if sheet.find(*GOLD_NAMES, "label") else "gold"
    sheet = sheet.without(*sides).with_columns({name: gold, "left": left, "right": right})
    if sheet.find("task"):
        return sheet
    return Sheet.concat([sheet, sheet.with_columns({"left": right, "right": left})])


def gold(source: Gold, inputs: pd.DataFrame) -> Gold:
    left, right = (Coded.of(inputs[name])[source.task] for name in _SIDES)
    outcome = _read(source.label, left, right, f"the gold in {source.source}")
    return replace(source, label=Coded.merged(outcome % 4, [*OUTCOMES, ""]))
