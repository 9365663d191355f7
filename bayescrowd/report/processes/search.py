"""The report of `process search`."""

from functools import partial
from typing import Any

from bayescrowd.messages.words import counted
from bayescrowd.processes.search import Findings
from bayescrowd.report import charts
from bayescrowd.report.page import Block, Figure, Section, Text, table
from bayescrowd.report.processes.choice import run_step

# A winner whose loss is less sure than this share of it may well not be the best.
ROUGH = 0.2
COST = "Cost with errors"


def sections(findings: Findings) -> list[Section]:
    search = findings.search
    best = findings.ranking.iloc[0]
    sure = best.loss_high - best.loss <= ROUGH * abs(best.loss)
    ending = f"stopped because {search.finished}" if search.finished else "is not over yet"
    decision = (
        f"The best process found: for each task, {search.best.instruction}. Counting its errors, it costs about "
        f"{_amount(findings, best.loss)} a task{'' if sure else ', but too few trials back that to be sure'}."
    )
    likely = f"{best.loss_low:,.3g} to {best.loss_high:,.3g}" if best.loss_high > best.loss_low else ""
    spent = "is what they would have cost with real workers" if findings.labeller else "spent on them"
    figures = [
        Figure(_amount(findings, best.loss), "is what a task costs at best, counting errors", likely),
        Figure(f"{len(search.trials):,}", f"trials, among {counted(search.space.size, 'candidate')}"),
        Figure(_amount(findings, search.spent), spent),
    ]
    columns = {"process": ("For each task", ""), "trials": ("Trials", "d"), "loss": (COST, "#.3g")}
    columns |= {"loss_low": ("At least", "#.3g"), "loss_high": ("At most", "#.3g")}
    blocks: list[Block] = [
        Text(
            f"The search {ending}. One trial is partly luck, so the winner is named from all of them together."
        ),
        table(
            "The best candidates",
            findings.ranking.assign(
                process=[search.space[number].instruction for number in findings.ranking.index]
            ),
            columns,
            "Costs are for one task. Nine times in ten, the true cost lies between the last two columns.",
            most=10,
        ),
        charts.chart("The trials in order", "Lower is better.", partial(_draw, findings)),
    ]
    warnings = [caveat.message for caveat in findings.warnings]
    return [Section("Process search", decision, blocks, figures, _steps(findings), warnings)]


def _steps(findings: Findings) -> list[str]:
    search = findings.search
    going_on = [] if search.finished else ["Get the next trial from `bayescrowd process search ask .`."]
    best = f"Use the best {'process' if search.finished else 'so far'}: for each task, {search.best.instruction}."
    return [*going_on, best, *([run_step(findings.plan.rule)] if findings.plan else [])]


def _amount(findings: Findings, amount: float) -> str:
    # Losses that the user worked out are in the user's own unit.
    return findings.costs.text(amount) if findings.costs.stated else f"{amount:,.4g}"


def _draw(findings: Findings, figure: Any) -> None:
    axes = figure.subplots()
    trials = findings.trials
    best = findings.ranking.iloc[0]
    own = trials.process == best.process
    axes.plot(trials.trial[~own], trials.loss[~own], "o", color=charts.GREY, ms=4, label="Other processes")
    axes.plot(trials.trial[own], trials.loss[own], "o", color=charts.ORANGE, label="The winner")
    axes.axhline(best.loss, color=charts.ORANGE, linewidth=1, label="Its average")
    axes.set(xlabel="Trial", ylabel=f"{COST}, a task")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    charts.legend(figure)
