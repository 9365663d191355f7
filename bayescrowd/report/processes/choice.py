"""The report of `process choose`."""

from functools import partial
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.messages.words import counted
from bayescrowd.processes import Choice, Contest, Precision, Rule, Weighted
from bayescrowd.processes.choice.candidates import FEATURED_ERROR_VOTES
from bayescrowd.processes.choice.caveats import WITHIN_LOG
from bayescrowd.processes.rules.staged import Escalate, judges_of
from bayescrowd.report import charts
from bayescrowd.report.kinds import precision
from bayescrowd.report.page import Block, Caution, Section, Table, Text, table

EXAMPLE_ERRORS = (10, FEATURED_ERROR_VOTES)
FAMILIES = {"Counts votes": charts.GREY, "Weighs workers": charts.BLUE, "Judges first": charts.GREEN}


def sections(choice: Choice | Precision) -> list[Section]:
    if isinstance(choice, Precision):
        return precision.sections(choice)
    warnings = {caveat.code: caveat.message for caveat in choice.warnings}
    decision = _verdict(choice) if choice.best else _by_range(choice)
    if unreachable := warnings.pop("accuracy-out-of-reach", ""):
        decision = f"{unreachable} {_whole_batch(choice, choice.scores.loc[choice.featured])}".strip()
    for code in "accuracy-in-doubt", "forecast-misses-gold":
        decision += f" {warnings.pop(code)}" if code in warnings else ""
    if "simulated-votes" in warnings:
        warnings["simulated-votes"] += _within_the_log(choice)
    blocks: list[Block] = [
        *map(Caution, warnings.values()),
        _frontier(choice),
        *([_against_the_log(choice)] if choice.best else []),
        _ranges(choice),
        *([Text(_workers(choice))] if choice.scores.to_people[choice.featured] else []),
        *(Text(words(choice)) for words in (_method, _how_to_run)),
    ]
    return [Section("Next batch", decision, blocks)]


def _verdict(choice: Choice) -> str:
    number = choice.processes.index[0]
    did = choice.by_majority
    best = choice.scores.loc[number]
    rounds = f", in at most {counted(best.rounds, 'round')}" if choice.goal.rounds and best.rounds else ""
    sentences = (
        f"{_terms(choice)}, {choice.rules[number].instruction}.",
        f"That takes {_result(choice, best)} ({_interval(best)}){rounds}, {_estimated(choice)}.",
        _past_the_log(best).strip(),
        _whole_batch(choice, best),
        _against_each_alone(choice) or f"A majority vote on this log takes {_result(choice, did)}.",
        "" if choice.alone else _saving(choice),
    )
    return " ".join(filter(None, sentences))


def _terms(choice: Choice) -> str:
    costs = choice.costs
    target = choice.goal.accuracy
    if costs.error is None:
        return f"To reach {100 * (target or 0):g}% at the least cost"
    own = [
        f"{costs.text(cost)} for a missed {name}"
        for name, cost in costs.classes.items()
        if cost != costs.error
    ]
    error = costs.text(costs.error)
    others = f" ({', '.join(own)})" if own else ""
    floor = f", and to reach {100 * target:g}%" if target else ""
    if costs.in_votes:
        unit = "With no price for a vote, costs are counted in votes."
        return f"{unit} If a wrong label costs as much as {error}{others}{floor}"
    vote = "" if choice.basis.ceiling is None else f"{costs.text(costs.vote)} a vote and "
    return f"At {vote}{error} a wrong label{others}{floor}"


def _whole_batch(choice: Choice, row: pd.Series) -> str:
    if (tasks := choice.goal.tasks) is None:
        return ""
    costs = choice.costs
    low, high = (costs.number(tasks * cost) for cost in (row.cost_low, row.cost_high))
    fewest, most = (f"{tasks * (1 - right):,.0f}" for right in (row.accuracy_high, row.accuracy_low))
    return (
        f"For {counted(tasks, 'task')} it costs {costs.text(tasks * row.cost)}{f' ({low} to {high})' * (low != high)}"
        f" and leaves {fewest if fewest == most else f'{fewest} to {most}'} wrong."
    )


def _batch(choice: Choice) -> int:
    return choice.goal.tasks or 1000


def _saving(choice: Choice) -> str:
    if (saving := choice.saving) is None:
        return ""
    gain = f"saves about {choice.costs.text(_batch(choice) * saving)} on {counted(_batch(choice), 'task')}"
    return f"Counting both votes and errors, the change {gain if saving > 0 else 'saves nothing'}."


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
    opening = "It" if choice.costs.error is None else "Counting both answers and errors, it"
    return f"{opening} costs {' and '.join(savings)}." if savings else ""


def _by_range(choice: Choice) -> str:
    costs = choice.costs
    examples = _examples(choice)
    did = choice.by_majority
    cases = [
        f"If it costs {'as much as ' if costs.in_votes else ''}{costs.text(row.error)}, "
        f"{choice.rules[row.Index].instruction}: {_result(choice, row)} ({_interval(row)})."
        for row in examples.itertuples()
    ]
    cases = [
        f"{case} {_whole_batch(choice, row)}".strip()
        for case, (_, row) in zip(cases, examples.iterrows(), strict=True)
    ]
    return (
        f"The best process depends on what a wrong label costs you. {' '.join(cases)}"
        f"{_past_the_log(examples.iloc[-1])} A majority vote on this log takes "
        f"{_result(choice, did)}. Accuracy is {_estimated(choice)}. Give `--error-cost` or "
        "`--accuracy` for one recommendation."
    )


def _examples(choice: Choice) -> pd.DataFrame:
    errors = choice.costs.vote * np.array(EXAMPLE_ERRORS)
    return choice.ranges.iloc[choice.ranges.best_from.searchsorted(errors, side="right") - 1].assign(
        error=errors
    )


def _result(choice: Choice, row: Any) -> str:
    if not _several_prices(choice):
        return _in_votes(row.votes, row.accuracy)
    shares = {"people": row.to_people, "the expert": row.to_expert}
    passed = " and ".join(
        f"{f'{share:.0%}' if share >= 0.01 else 'under 1%'} going to {whom}"
        for whom, share in shares.items()
        if 0 < share < 1
    )
    passed = f", with {passed}," if passed else ""
    return f"a cost of {choice.costs.text(row.cost)} a task{passed} for {_percent(row.accuracy)} right"


def _several_prices(choice: Choice) -> bool:
    return bool(choice.costs.judges) or choice.costs.expert is not None


def _interval(row: Any) -> str:
    digits = int(row.accuracy >= 0.95)
    return f"{100 * row.accuracy_low:.{digits}f} to {100 * row.accuracy_high:.{digits}f}"


def _with_interval(row: Any) -> str:
    return f"{row.accuracy:.1%} ({_interval(row)})"


def _in_votes(votes: float, accuracy: float) -> str:
    return f"{'1 vote' if votes == 1 else f'{votes:.1f} votes'} a task for {_percent(accuracy)} right"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.95 else f"{share:.1%}"


def _estimated(choice: Choice) -> str:
    words = {"gold": "measured on gold", "model": "estimated by the model"}
    return words.get(choice.basis.accuracy_from, "estimated by the model and some gold")


def _past_the_log(row: pd.Series) -> str:
    return " That is partly a forecast, since some tasks would get more votes than in this log." * bool(
        row.simulated >= WITHIN_LOG
    )


def _within_the_log(choice: Choice) -> str:
    within = choice.processes[
        (choice.processes.simulated < WITHIN_LOG) & (choice.processes.accuracy >= (choice.goal.accuracy or 0))
    ]
    if choice.best is None or within.empty:
        return ""
    row = within.iloc[0]
    rule = choice.rules[within.index[0]]
    return f" The best within the log is to {rule.instruction}: {_result(choice, row)}."


def _against_the_log(choice: Choice) -> Table:
    ranked = choice.processes
    fixed = [n for n in ranked.index if type(choice.rules[n]) is Contest][:1]
    plain = [n for n in ranked.index if not isinstance(choice.rules[n], Weighted)][:1]
    picks = {"Recommended": [ranked.index[0]]}
    picks |= {_sides(choice)[who].capitalize(): [row.name] for who, row in choice.alone.items()}
    picks |= {"Best without a model": plain, "Best fixed majority": fixed}
    rows = [
        (f"{role}: {choice.rules[n].instruction}", choice.scores.loc[n])
        for role, picked in picks.items()
        for n in picked
    ]
    rows += [
        ("This log's votes, by majority", choice.by_majority),
        ("This log's labels, with any gold counted as right", choice.by_model),
    ]
    number = choice.costs.number
    tasks = _batch(choice)
    error = choice.costs.error
    frame = pd.DataFrame(
        {
            "process": name,
            "votes": row.votes,
            "accuracy": _with_interval(row),
            "spend": number(tasks * row.cost),
            "loss": number(tasks * (row.cost + (error or 0) * row.risk)),
        }
        for name, row in rows
    )
    columns = {
        "process": ("Process", ""),
        **_votes_column(choice),
        "accuracy": ("Right (90% interval)", "s"),
        "spend": ("Cost", "s"),
        **({} if error is None else {"loss": ("With errors", "s")}),
    }
    caption = f"Costs are for {counted(tasks, 'task')}{_unit(choice)}."
    return table("Against what the log did", frame, columns, caption)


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
        right=[_with_interval(row) for row in ranges.itertuples()],
    )
    columns = {
        "span": (f"A wrong label costs{_unit(choice)}", "s"),
        "what": ("Best process", ""),
        **_votes_column(choice),
        **({"spend": (f"Cost of {_batch(choice):,}", "s")} if _several_prices(choice) else {}),
        "right": ("Right (90% interval)", "s"),
    }
    if choice.basis.ceiling is not None:
        columns |= {"new_accuracy": ("With new workers", ".1%"), "simulated": ("Votes simulated", ".0%")}
    caption = "Over its range, each is the best or within 2% of the best. A rough idea of the cost is enough."
    return table("The best process for each cost of an error", frame, columns, caption, most=len(frame))


def _frontier(choice: Choice) -> Block:
    caption = (
        f"Each dot is one of {len(choice.rules)} processes; up and to the left is better. Hollow dots go "
        "past the votes that the log holds. The line joins those that are best for some cost of an error."
    )
    return charts.chart("Cost against accuracy", caption, partial(_draw, choice), height=4.2)


def _family(rule: Rule) -> str:
    return (
        "Judges first"
        if judges_of(rule)
        else "Weighs workers"
        if isinstance(rule, Weighted)
        else "Counts votes"
    )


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
    axes.plot(spent(did), did.accuracy, "s", color=charts.RED, markersize=8, label="This log, by majority")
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
        ticks = [tick for tick in (1, 2, 3, 5, 10, 20, 30, 100, 1000) if tick <= axes.get_xlim()[1]]
        axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axes.legend(loc="best" if priced else "lower right")


def _workers(choice: Choice) -> str:
    row = choice.scores.loc[choice.featured]
    returning = choice.basis.workers == "returning"
    hint = (
        " If the next batch goes to another crowd, use `process choose --new-workers`." if returning else ""
    )
    return (
        f"The choice is for {choice.basis.workers} workers. With the log's workers back, {choice.subject} "
        f"takes {_in_votes(row.returning_votes, row.returning_accuracy)}. With workers whom the model has "
        f"never seen it takes {_in_votes(row.new_votes, row.new_accuracy)}.{hint}"
    )


def _method(choice: Choice) -> str:
    basis = choice.basis
    costs = choice.costs
    sample = "all" if basis.scored == basis.tasks else f"a random sample of {basis.scored:,} of the"
    gold = (
        f" The random check of {basis.gold:,} tasks sets how often the model is right." if basis.gold else ""
    )
    origin = ", from what the log paid" if costs.source == "log" else ""
    fees = (
        f"with {costs.text(costs.fees)} of fees"
        if costs.fees
        else "with no platform fee, which `process choose --fee` can add"
    )
    unpriced = costs.in_votes or basis.ceiling is None
    price = "" if unpriced else f" A vote costs {costs.text(costs.vote)}{origin}, {fees}."
    if costs.expert is not None:
        price += f" The expert costs {costs.text(costs.expert)} a task, and is taken to be always right."
    return (
        f"Every process was replayed on {sample} {basis.tasks:,} tasks, with their votes in random order, "
        f"and each task was scored by a model learned without it.{gold} Intervals are for a new batch of "
        f"{counted(choice.goal.tasks or basis.tasks, 'task')}.{price}"
    )


def _how_to_run(choice: Choice) -> str:
    cost = "" if choice.best else " --error-cost X"
    if isinstance(rule := choice.best, Escalate) and (rule.judges or rule.asks_expert):
        return (
            "Get the first stage's answers for every task, then call `bayescrowd process next FOLDER VOTES --out "
            "next.csv` with this report's folder. Its column `ask` says whom each task needs next."
            + " Give the expert's answers as `--gold`."
            * rule.asks_expert
        )
    return (
        f"Buy a first vote for each task, then call `bayescrowd process next FOLDER VOTES{cost} "
        "--out next.csv` with this report's folder. It says which tasks are done and which need more. On Label "
        "Studio, `bayescrowd process run` does all that by itself."
    )
