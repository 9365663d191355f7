"""The report of `process search`."""

from functools import partial
from typing import Any

from bayescrowd.messages.words import counted
from bayescrowd.processes.search import Findings
from bayescrowd.report import charts
from bayescrowd.report.page import Block, Caution, Section, Text, table

# A winner whose loss is less sure than this share of it may well not be the best.
ROUGH = 0.2


def sections(findings: Findings) -> list[Section]:
    search = findings.search
    best = findings.ranking.iloc[0]
    cost = "on a simulated crowd would have cost" if findings.labeller else "cost"
    ending = f"stopped because {search.finished}" if search.finished else "is not over yet"
    sure = best.loss_high - best.loss <= ROUGH * abs(best.loss)
    decision = (
        f"The best process found is to {search.best.instruction}. Its loss, counting cost and errors, "
        f"is about {_amount(findings, best.loss)} a task{'' if sure else ', but few results back that'}. "
        f"{counted(len(search.trials), 'trial')} {cost} {_amount(findings, search.spent)}. "
        f"The search {ending}."
    )
    columns = {"process": ("For each task", ""), "trials": ("Trials", "d")}
    columns |= {"loss": ("Loss a task", "#.3g"), "loss_low": ("From", "#.3g"), "loss_high": ("To", "#.3g")}
    blocks: list[Block] = [
        *(Caution(caveat.message) for caveat in findings.warnings),
        Text("One trial's loss is partly luck, so the winner is named from all the trials together."),
        table(
            "The best candidates",
            findings.ranking.assign(
                process=[search.space[number].instruction for number in findings.ranking.index]
            ),
            columns,
            f"Estimates with 90% intervals. The space holds {counted(search.space.size, 'candidate')}.",
            most=10,
        ),
        charts.chart("The trials in order", "Lower is better.", partial(_draw, findings)),
    ]
    return [Section("Process search", decision, blocks)]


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
    axes.axhline(best.loss, color=charts.ORANGE, linewidth=1, label="Its estimated loss")
    axes.set(xlabel="Trial", ylabel="Loss a task")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.legend(loc="outside upper center", ncols=3)
