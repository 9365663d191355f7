"""The report of `process choose`."""

from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.messages.words import counted
from bayescrowd.processes import Choice, Contest, Precision, Rule, Tally, Weighted
from bayescrowd.processes.choice.candidates import FEATURED_ERROR_VOTES
from bayescrowd.processes.choice.caveats import WITHIN_LOG, as_target, needs_check, percent
from bayescrowd.processes.rules.staged import asks_expert, judges_of
from bayescrowd.report import charts
from bayescrowd.report.kinds import precision
from bayescrowd.report.page import Block, Figure, Section, Table, Text, table

EXAMPLE_ERRORS = (10, FEATURED_ERROR_VOTES, 1000)
FAMILIES = {"By majority": charts.GREY, "Weighing workers": charts.BLUE, "Judges first": charts.GREEN}
RIGHT = "Labels right (likely range)"
NEXT = "`bayescrowd process next . VOTES --out next.csv`"


def sections(choice: Choice | Precision) -> list[Section]:
    """The last step is about the next batch, and can be read without the rest."""
    if isinstance(choice, Precision):
        return precision.sections(choice)
    row = choice.scores.loc[choice.featured]
    check_first = needs_check(choice.goal, row, choice.basis)
    if choice.best:
        section = _chosen(choice, row)
    elif choice.goal.accuracy is None:
        section = _open(choice)
    elif check_first:
        section = _unchecked(choice, row)
    else:
        section = _out_of_reach(choice, row)
    blocks: list[Block] = [
        _frontier(choice),
        *([_compared(choice)] if choice.best else []),
        _ranges(choice),
        *(
            [Text(_workers(choice, row))]
            if row.new_accuracy != row.returning_accuracy and row.to_people
            else []
        ),
        Text(_method(choice)),
    ]
    return [
        replace(
            section,
            blocks=[*section.blocks, *blocks],
            steps=[*[_check_step(choice)] * check_first, *section.steps],
            warnings=[caveat.message for caveat in choice.warnings],
        )
    ]


def _chosen(choice: Choice, row: pd.Series) -> Section:
    rule = choice.rules[choice.featured]
    rounds = f", in at most {counted(row.rounds, 'round')}" if choice.goal.rounds and row.rounds else ""
    decision = (
        f"For each task, {rule.instruction}. That takes {_effort(choice, row)}{rounds}, and gets about "
        f"{percent(row.accuracy)} of the labels right ({_range(row)})."
    )
    did = choice.by_majority
    figures = [
        Figure(percent(row.accuracy), "of the next batch's labels should be right", _range(row)),
        _bill(choice, row),
        *_answers(choice, row),
        Figure(percent(did.accuracy), f"were right by majority in this log, with {_effort(choice, did)}"),
    ]
    notes = [
        f"{_terms(choice)} {_whole_batch(choice, row)} {_against_each_alone(choice) or _saving(choice)}",
        _within_the_log(choice, row),
        _how_to_run(rule, int(row.rounds)),
    ]
    blocks = [Text(note.strip()) for note in notes if note]
    return Section("Next batch", decision, blocks, figures[:4], [run_step(rule)])


def _open(choice: Choice) -> Section:
    examples = _examples(choice)
    rows = list(examples.itertuples())
    options = "; ".join(
        f"{percent(row.accuracy)} ({_range(row)}) with {_effort(choice, row)}" for row in rows
    )
    did = choice.by_majority
    decision = (
        f"How many votes to buy depends on what a wrong label costs you. Buying more only where the label is in "
        f"doubt gets about this share of labels right: {options}."
    )
    figures = [
        *(Figure(percent(row.accuracy), f"right with {_effort(choice, row)}", _range(row)) for row in rows),
        Figure(percent(did.accuracy), f"were right by majority in this log, with {_effort(choice, did)}"),
    ]
    step = (
        "To plan the next batch, run `bayescrowd process choose . --out process` with `--budget`, `--accuracy` or "
        "`--error-cost` (what a wrong label costs you)."
    )
    return Section("Next batch", decision, (), figures, [step])


def _out_of_reach(choice: Choice, row: pd.Series) -> Section:
    decision = (
        f"Votes can get at most about {as_target(row.accuracy):.1%} of the labels right ({_range(row)}), with "
        f"{_effort(choice, row)}. More would add next to nothing, so no process is chosen for {_asked(choice)}."
    )
    figures = [
        Figure(f"{as_target(row.accuracy):.1%}", "right is the most that votes can give", _range(row)),
        _bill(choice, row),
        *_answers(choice, row),
    ]
    step = (
        f"Run this again with `--accuracy {as_target(row.accuracy):g}`, or add `--expert-cost` to send the "
        "hardest tasks to an expert."
    )
    return Section("Next batch", decision, [Text(_whole_batch(choice, row))], figures, [step])


def _unchecked(choice: Choice, row: pd.Series) -> Section:
    """It quotes no price, since a check often shows that far less will do."""
    decision = (
        f"Do the check first: have an expert label the tasks in `check.csv`. So far, at most {row.accuracy:.1%} of "
        f"the labels seem within reach, but it may be {_range(row)}: too unsure to put a price on {_asked(choice)}."
    )
    figures = [
        Figure(f"{_to_check(choice):,}", "tasks to check before you buy more votes"),
        Figure(f"{row.accuracy:.1%}", "right is the most that can be shown so far", _range(row)),
        Figure(_asked(choice), "right is what you asked for"),
    ]
    step = f"Buy no votes for {_asked(choice)} until then: the check may show that far fewer will do."
    return Section("Next batch", decision, (), figures, [step])


def _asked(choice: Choice) -> str:
    return f"{100 * (choice.goal.accuracy or 0):g}%"


def _to_check(choice: Choice) -> int:
    log = choice.log
    return min(CHECK_TASKS, int((~log.has_gold & ~log.control).sum()))


def _check_step(choice: Choice) -> str:
    return (
        f"First have an expert label the {counted(_to_check(choice), 'task')} in `check.csv`. Then run this on "
        "your votes again, adding `--gold check.csv`."
    )


def run_step(rule: Rule) -> str:
    first = int(rule.batch(Tally.of(np.zeros((1, 2), np.int64), confidence=np.zeros(1)))[0])
    if judges_of(rule):
        return f"Ask the chosen judges about each task of the next batch. {NEXT} then says whom else to ask."
    if not first:
        return "Have the expert label every task of the next batch."
    then = (
        "gives the labels" if first == rule.limit and not asks_expert(rule) else "says which tasks need more"
    )
    return f"Start the next batch with {counted(first, 'vote')} a task. {NEXT} then {then}."


def _how_to_run(rule: Rule, rounds: int) -> str:
    loop = "Buy the votes that `next.csv` asks for, and run `process next` again until it asks for none."
    if asks_expert(rule):
        return f"{loop} Its column `ask` says whom to ask. Give the expert's answers as `--gold`."
    if judges_of(rule):
        return f"{loop} Its column `ask` says whom to ask."
    return (
        f"{loop} That takes at most {counted(rounds, 'round')}, which `--rounds` can limit. "
        "On Label Studio, `bayescrowd process run` does the rounds for you."
    )


def _batch(choice: Choice) -> int:
    return choice.goal.tasks or 1000


def _bill(choice: Choice, row: pd.Series) -> Figure:
    costs = choice.costs
    tasks = _batch(choice)
    low, high = (costs.number(tasks * cost) for cost in (row.cost_low, row.cost_high))
    return Figure(
        costs.text(tasks * row.cost),
        f"is the cost of {counted(tasks, 'task')}",
        f"{low} to {high}" * (low != high),
    )


def _answers(choice: Choice, row: pd.Series) -> list[Figure]:
    """Who answers, and how often."""
    judges = len(judges_of(choice.rules[choice.featured]))
    figures = [
        (judges, Figure(f"{judges}", f"{'judge sees' if judges == 1 else 'judges see'} every task")),
        (
            row.votes,
            Figure(_number(row.votes), f"{'vote' if row.votes == 1 else 'votes'} a task, on average"),
        ),
        (row.to_expert, Figure(_share(row.to_expert), "of the tasks go to the expert")),
    ]
    return [figure for used, figure in figures if used]


def _terms(choice: Choice) -> str:
    costs = choice.costs
    goal = choice.goal
    if costs.error is not None:
        own = [
            f"a missed {name} {costs.text(cost)}"
            for name, cost in costs.classes.items()
            if cost != costs.error
        ]
        aim = f"costs least in all, if a wrong label costs {' and '.join([costs.text(costs.error), *own])}"
    elif choice.scores.accuracy[choice.featured] >= (goal.accuracy or inf):
        aim = f"is the cheapest that reaches {_asked(choice)}"
    else:
        aim = "is the most accurate that is worth buying"
    cap = "" if goal.budget is None else f", within a budget of {costs.text(goal.budget)}"
    return f"This process {aim}{cap}."


def _whole_batch(choice: Choice, row: pd.Series) -> str:
    tasks = _batch(choice)
    fewest, most = (f"{tasks * (1 - right):,.0f}" for right in (row.accuracy_high, row.accuracy_low))
    return (
        f"For {counted(tasks, 'task')} you pay about {choice.costs.text(tasks * row.cost)}, and "
        f"{fewest if fewest == most else f'{fewest} to {most}'} labels will be wrong."
    )


def _saving(choice: Choice) -> str:
    if (saving := choice.saving) is None:
        return ""
    gain = f"about {choice.costs.text(_batch(choice) * saving)}" if saving > 0 else "nothing"
    return f"Counting votes and errors, it saves {gain} over a majority of as many votes as this log has."


def _sides(choice: Choice) -> dict[str, str]:
    people = "the expert" if choice.basis.ceiling is None else "people"
    return {"judges": "judges alone", "people": f"{people} alone"}


def _against_each_alone(choice: Choice) -> str:
    measure = "cost" if choice.costs.error is None else "loss"
    best = choice.processes.iloc[0]
    savings = [
        f"{1 - best[measure] / row[measure]:.0%} less than {_sides(choice)[who]}"
        for who, row in choice.alone.items()
        if row[measure] > best[measure]
    ]
    opening = "It" if choice.costs.error is None else "Counting answers and errors, it"
    return f"{opening} costs {' and '.join(savings)}." if savings else ""


def _examples(choice: Choice) -> pd.DataFrame:
    errors = choice.costs.vote * np.array(EXAMPLE_ERRORS)
    return choice.ranges.iloc[np.unique(choice.ranges.best_from.searchsorted(errors, side="right") - 1)]


def _effort(choice: Choice, row: Any) -> str:
    if _several_prices(choice):
        return f"{choice.costs.text(row.cost)} a task"
    return _votes(row.votes)


def _several_prices(choice: Choice) -> bool:
    return bool(choice.costs.judges) or choice.costs.expert is not None


def _number(votes: float) -> str:
    return f"{votes:.1f}".removesuffix(".0") if votes >= 0.1 else f"{votes:.1g}"


def _votes(votes: float) -> str:
    return f"{_number(votes)} vote{'s' * (_number(votes) != '1')} a task"


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _range(row: Any) -> str:
    digits = int(row.accuracy_high - row.accuracy_low < 0.05)
    return f"{row.accuracy_low:.{digits}%} to {row.accuracy_high:.{digits}%}"


def _with_range(row: Any) -> str:
    return f"{row.accuracy:.1%} ({_range(row).replace('%', '')})"


def _within_the_log(choice: Choice, row: pd.Series) -> str:
    number = choice.best_among(list(choice.scores.simulated < WITHIN_LOG))
    if row.simulated < WITHIN_LOG or number is None:
        return ""
    other = choice.scores.loc[number]
    return (
        f"To rely only on what this log shows, {choice.rules[number].instruction}. That takes "
        f"{_effort(choice, other)}, and gets {percent(other.accuracy)} right."
    )


def _compared(choice: Choice) -> Table:
    picks: dict[str, Any] = {"Recommended": choice.featured}
    picks |= {_sides(choice)[who].capitalize(): row.name for who, row in choice.alone.items()}
    picks["By counting votes"] = choice.best_among([not isinstance(rule, Weighted) for rule in choice.rules])
    picks["In one round"] = choice.best_among([type(rule) is Contest for rule in choice.rules])
    rows = [
        (f"{role}: {choice.rules[number].instruction}", choice.scores.loc[number])
        for role, number in picks.items()
        if number is not None
    ]
    labels = f"This log's labels{', with the known answers filled in' * bool(choice.log.has_gold.any())}"
    rows += [("This log, by majority", choice.by_majority), (labels, choice.by_model)]
    number = choice.costs.number
    tasks = _batch(choice)
    error = choice.costs.error
    frame = pd.DataFrame(
        {
            "process": name,
            "votes": row.votes,
            "accuracy": _with_range(row),
            "spend": number(tasks * row.cost),
            "loss": number(tasks * (row.cost + (error or 0) * row.risk)),
        }
        for name, row in rows
    )
    columns = {
        "process": ("For each task", ""),
        **_votes_column(choice),
        "accuracy": (RIGHT, "s"),
        "spend": ("Cost", "s"),
        **({} if error is None else {"loss": ("Cost with errors", "s")}),
    }
    caption = f"Costs are for {counted(tasks, 'task')}{_unit(choice)}."
    return table("Compared with other ways", frame, columns, caption)


def _votes_column(choice: Choice) -> dict[str, tuple[str, str]]:
    title = "People's votes a task" if _several_prices(choice) else "Votes a task"
    return {} if choice.basis.ceiling is None else {"votes": (title, ".1f")}


def _unit(choice: Choice) -> str:
    unit = "votes" if choice.costs.in_votes else choice.costs.currency
    return f", in {unit}" if unit else ""


def _ranges(choice: Choice) -> Table:
    ranges = choice.ranges
    number = choice.costs.number
    frame = ranges.assign(
        span=[
            f"{number(row.best_from)} {'or more' if row.best_to == inf else f'to {number(row.best_to)}'}"
            for row in ranges.itertuples()
        ],
        what=[words[0].upper() + words[1:] for words in (choice.rules[n].instruction for n in ranges.index)],
        spend=[number(_batch(choice) * cost) for cost in ranges.cost],
        right=[_with_range(row) for row in ranges.itertuples()],
    )
    columns = {
        "span": (f"A wrong label costs{_unit(choice)}", "s"),
        "what": ("For each task", ""),
        **_votes_column(choice),
        "spend": (f"Cost of {_batch(choice):,}", "s"),
        "right": (RIGHT, "s"),
    }
    caption = (
        "The dearer a wrong label, the surer the labels must be before buying stops. To run a row, give "
        "`process next` any number in its range as `--error-cost`."
    )
    return table("What to buy, by what a wrong label costs", frame, columns, caption, most=len(frame))


def _frontier(choice: Choice) -> Block:
    caption = (
        f"Each dot is one of {len(choice.rules)} ways to buy votes; up and to the left is better. The line joins "
        "the best. Hollow dots rest partly on simulated votes."
    )
    return charts.chart("What more votes buy", caption, partial(_draw, choice), height=4.2)


def _family(rule: Rule) -> str:
    if judges_of(rule):
        return "Judges first"
    return "Weighing workers" if isinstance(rule, Weighted) else "By majority"


def _draw(choice: Choice, figure: Any) -> None:
    axes = figure.subplots()
    did = choice.by_majority
    priced = _several_prices(choice)
    families = np.array([_family(rule) for rule in choice.rules])

    def spent(rows: Any) -> Any:
        return _batch(choice) * rows.cost if priced else rows.votes

    axes.plot(spent(choice.ranges), choice.ranges.accuracy, color=charts.BLUE, linewidth=1)
    for family, colour in FAMILIES.items():
        if len(dots := choice.scores[families == family]):
            past = dots.simulated >= WITHIN_LOG
            style = {"color": colour, "markersize": 4}
            axes.plot(spent(dots[~past]), dots.accuracy[~past], "o", label=family, **style)
            axes.plot(spent(dots[past]), dots.accuracy[past], "o", fillstyle="none", alpha=0.5, **style)
    axes.plot(spent(did), did.accuracy, "s", color=charts.RED, markersize=8, label="This log's majority")
    if choice.goal.accuracy:
        axes.axhline(
            choice.goal.accuracy, color=charts.ORANGE, linewidth=1, linestyle="--", label="Asked for"
        )
    if choice.best:
        best = choice.scores.loc[choice.featured]
        axes.plot(spent(best), best.accuracy, "*", color=charts.ORANGE, markersize=17, label="Recommended")
    label = f"Cost of {counted(_batch(choice), 'task')}{_unit(choice)}" if priced else "Votes a task"
    # Free judges have no place on a log scale.
    axes.set(xscale="log" if choice.scores.cost.all() else "linear", xlabel=label, ylabel="Labels right")
    if priced:
        axes.xaxis.set_major_formatter(lambda cost, _: f"{cost:,.10g}")
    else:
        ticks = [tick for tick in (1, 2, 3, 5, 10, 20, 50, 100, 1000) if tick <= axes.get_xlim()[1]]
        axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    charts.legend(figure)


def _workers(choice: Choice, row: pd.Series) -> str:
    returning = f"{percent(row.returning_accuracy)} right with {_votes(row.returning_votes)}"
    new = f"{percent(row.new_accuracy)} right with {_votes(row.new_votes)}"
    if choice.basis.workers == "new":
        return f"These figures are for new workers. Where they get {new}, this log's workers would get {returning}."
    return (
        f"These figures assume that the same workers come back. Where they get {returning}, new workers would get "
        f"{new}. For a new crowd, run `process choose` with `--new-workers`."
    )


def _method(choice: Choice) -> str:
    basis = choice.basis
    sample = "" if basis.scored == basis.tasks else f"{basis.scored:,} of "
    source = f"rests on a check of {basis.gold:,} tasks" if basis.gold else "is estimated from votes alone"
    return (
        f"Each process was tried on {sample}this log's {basis.tasks:,} tasks, with their votes in random order. "
        f"Accuracy {source}. Nine in ten batches of {counted(choice.goal.tasks or basis.tasks, 'task')} should "
        f"fall within the ranges given.{_prices(choice)}"
    )


def _prices(choice: Choice) -> str:
    costs = choice.costs
    expert = ""
    if costs.expert is not None:
        expert = f" The expert costs {costs.text(costs.expert)} a task, and is taken to be always right."
    if costs.in_votes:
        return f" Costs are counted in votes; for money, give `--vote-cost`.{expert}"
    if choice.basis.ceiling is None:
        return expert
    origin = ", as in this log" if costs.source == "log" else ""
    fees = (
        f"That includes {costs.text(costs.fees)} of fees."
        if costs.fees
        else "Add any platform fee with `--fee`."
    )
    return f" A vote costs {costs.text(costs.vote)}{origin}. {fees}{expert}"
