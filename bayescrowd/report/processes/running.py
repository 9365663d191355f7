"""What `process next` and `process run` print."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.words import counted
from bayescrowd.processes import Plan, RunStatus
from bayescrowd.processes.choice.plan import spent

ENDINGS = {
    "running": "The project is not finished: run this again when more votes are in.",
    "done": "Every task is done.",
    "budget": "The budget is spent, and every task is closed. To go on, run this again with a higher --max-votes.",
    "nobody": "Every member has answered the tasks that are still open. To go on, invite more and run this again.",
}


def next_lines(
    plan: Plan, log: VoteLog, wished: pd.DataFrame, granted: pd.DataFrame, out: Path
) -> Iterator[str]:
    """`wished` are the rule's decisions, and `granted` what the budget leaves of them."""
    more = granted["wanted"][granted["wanted"] > 0]
    yield f"For each task: {plan.rule.instruction}."
    yield f"Done: {len(granted) - len(more):,} of {len(granted):,} tasks. Votes to buy now: {more.sum():,}."
    if "ask" in granted:
        for whom, wanted in more.groupby(granted["ask"]):
            yield f"Ask {'the ' * (whom == 'expert')}{whom}: {wanted.sum():,} on {counted(len(wanted), 'task')}."
    if plan.costs and plan.budget is not None:
        yield f"Spent so far: {plan.costs.text(spent(plan, log))} of a budget of {plan.costs.text(plan.budget)}."
    if short := (granted["wanted"] < wished["wanted"]).sum():
        yield f"The budget leaves {counted(short, 'task')} short of votes. To go on, give a higher --budget."
    if len(more):
        yield f"Next: buy the votes in the column `wanted` of {out}, then run this again with all the votes."
    else:
        yield f"The labels are in {out}."


def lines(news: RunStatus | Caveat) -> list[str]:
    if isinstance(news, Caveat):
        return [news.message]
    counts = "Done: {done:,} of {tasks:,} tasks. Votes bought: {bought:,}. On offer: {on_offer:,}."
    return [*map(str, news.warnings), counts.format(**news.summary())]
