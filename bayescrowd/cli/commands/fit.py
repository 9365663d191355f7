"""`bayescrowd fit`."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Flag, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, Logs, Reading

if TYPE_CHECKING:
    from bayescrowd.inference import Fitted, FormFit
    from bayescrowd.logs import ShardedLog

app = App(name="fit")


@Parameter(name="*", group="Fitting")
@dataclass(frozen=True)
class Fitting:
    model: str = "auto"
    """How workers err: auto, proficiency, spammer, confusion, subtypes, or a .py file that defines build(log)."""
    engine: Literal["auto", "gibbs", "map", "nuts"] = "auto"
    """How the model is fitted. auto uses gibbs, or the quicker map for a very large log."""
    prior: Path | None = None
    """The results folder of an earlier batch of the same job, so that what is known of its workers is used."""
    chains: int = 4
    """How many independent runs to make. They are compared, to check that the fit is stable."""
    draws: int = 250
    """How many draws to keep from each run. More take longer, and give steadier intervals."""
    prior_predictive: Flag = False
    """For checking a model: add to posterior.nc what it expects before it has seen any vote."""

    def run(
        self, logs: Sequence[Path], reading: Reading, seed: int, sharded: "ShardedLog | None" = None
    ) -> "Fitted | FormFit":
        """`sharded` has the logs, if they were read in shards."""
        from bayescrowd.inference import class_fit, fit
        from bayescrowd.logs.batches.book import prior_in

        prior = class_fit(self.prior, "--prior") if self.prior else None
        log = sharded or (reading.read(logs, **prior.reading) if prior else reading.read_all(logs))
        return fit(
            log,
            self.model,
            self.engine,
            prior=prior or prior_in(logs[0]),
            chains=self.chains,
            draws=self.draws,
            seed=seed,
            prior_predictive=self.prior_predictive,
        )


FITTING = Fitting()


@app.default
def fit(
    logs: Logs,
    /,
    *,
    out: Out,
    seed: Seed = 0,
    report: Report = True,
    fitting: Fitting = FITTING,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Work out each task's likeliest label, and how good each worker is."""
    from bayescrowd.files.results import DECISIONS
    from bayescrowd.logs.sharded.buckets import NeedsMemory
    from bayescrowd.logs.sharded.reading import calls_for_shards
    from bayescrowd.report.fit import sections

    with ExitStack() as stack:
        stack.enter_context(computing.executor())
        sharded = None
        if len(logs) == 1 and not fitting.prior and calls_for_shards(logs[0], reading.gold):
            # Where the results go there is room for the shards, and a cluster can be expected to reach them.
            place = next(path for path in (out, *out.absolute().parents) if path.is_dir())
            scratch = TemporaryDirectory(prefix=".shards-", dir=place, ignore_cleanup_errors=True)
            with suppress(NeedsMemory):
                sharded = reading.read_shards(logs[0], stack.enter_context(scratch))
        publish(
            fitting.run(logs, reading, seed, sharded), sections, "Labels and workers", out, report, DECISIONS
        )
