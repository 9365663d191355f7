"""`bayescrowd reward`."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, FitOrLogs, Reading
from bayescrowd.messages.errors import InputError

app = App(name="reward")


@Parameter(name="*", group="Rewards")
@dataclass(frozen=True)
class Paying:
    budget: str | None = None
    """The total to share out among the workers."""
    rate: str | None = None
    """In place of a budget: what a perfect worker earns for a vote. With 'threshold', what passing earns."""
    mechanism: Literal[
        "posterior",
        "threshold",
        "gold",
        "trust",
        "dasgupta-ghosh",
        "correlated-agreement",
        "peer-truth-serum",
    ] = "posterior"
    """How answers are scored. The default suits most logs, and `reward audit` compares them on yours."""
    floor: str = "0"
    """The least that any worker gets."""
    cap: str | None = None
    """The most that any worker gets."""
    offset: float = 0.0
    """Add this to every score, so that weaker workers get something too. A score below zero earns nothing."""
    currency: str | None = None
    """By default the log's, or else USD."""
    minimum_wage: str | None = None
    """Mark workers who earn less than this an hour."""
    level: float | None = None
    """For the threshold mechanism: the skill needed to pass, where 0 is guessing and 1 is perfect; by default 0.5."""
    certainty: float | None = None
    """For the threshold mechanism: how likely it must be that a worker has that skill; by default 0.8."""

    def options(self) -> dict[str, Any]:
        """Checked at once, so that a slip does not wait for the fit."""
        from bayescrowd.rewards.amounts import Purse

        Purse.of(self.budget, self.rate, self.floor, self.cap, self.currency or "USD")
        return asdict(self)


PAYING = Paying()


@app.default
def reward(
    fit: FitOrLogs,
    /,
    *,
    out: Out,
    seed: Seed = 0,
    report: Report = True,
    paying: Paying = PAYING,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Work out what to pay whom."""
    from bayescrowd import rewards
    from bayescrowd.report.rewards import sections

    if paying.budget is None and paying.rate is None:
        raise InputError(
            "give --budget, a sum to share out, or --rate, what a perfect worker earns for a vote"
        )
    options = paying.options()
    with computing.executor():
        result = rewards.compute(reading.fit(fit, seed), **options)
    publish(result, sections, "Rewards", out, report)


@app.command
def audit(
    fit: FitOrLogs,
    /,
    *,
    out: Out,
    seed: Seed = 0,
    report: Report = True,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Show what each mechanism would pay a worker of this log who stopped trying."""
    from bayescrowd import rewards
    from bayescrowd.report.audit import sections

    with computing.executor():
        result = rewards.audit(reading.fit(fit, seed), seed)
    publish(result, sections, "Audit of the reward mechanisms", out, report)
