"""`bayescrowd fit`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.options import COMPUTING, Computing, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.cli.reading import READING, Logs, Reading

if TYPE_CHECKING:
    from bayescrowd.inference import Fitted, FormFit

app = App(name="fit")


@Parameter(name="*", group="Fitting")
@dataclass(frozen=True)
class Fitting:
    model: str = "auto"
    """auto, proficiency, spammer, confusion, subtypes, or a .py file that defines build(log)."""
    engine: Literal["auto", "gibbs", "map", "nuts"] = "auto"
    """auto takes gibbs, or map for a very large log."""
    prior: Path | None = None
    """The fit of an earlier batch of the same job, to start from."""
    chains: int = 4
    """Independent runs of the sampler."""
    draws: int = 250
    """Draws to keep of each chain."""

    def run(self, logs: Sequence[Path], reading: Reading, seed: int) -> "Fitted | FormFit":
        from bayescrowd.inference import class_fit, fit

        prior = class_fit(self.prior, "--prior") if self.prior else None
        log = reading.read(logs, prior.log.classes) if prior else reading.read_all(logs)
        fitted: Fitted | FormFit = fit(
            log, self.model, self.engine, prior=prior, chains=self.chains, draws=self.draws, seed=seed
        )
        return fitted

    def run_sharded(self, folder: Path, reading: Reading, seed: int, scratch: str) -> Any:
        from bayescrowd.inference.fitting import fit, sharded_learner

        sharded_learner(self.model, self.engine, self.prior)
        log = reading.read_shards(folder, scratch)
        return fit(log, self.model, self.engine, chains=self.chains, draws=self.draws, seed=seed)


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
    """Infer the true labels and each worker's quality. A folder of Parquet files is fitted in shards."""
    from bayescrowd.files.results import DECISIONS
    from bayescrowd.logs.sharded.reading import parquet_files
    from bayescrowd.report.fit import sections

    with ExitStack() as stack:
        stack.enter_context(computing.executor())
        if len(logs) == 1 and parquet_files(logs[0], reading.gold):
            # Where the results go there is room for the shards, and a cluster can be expected to reach them.
            place = next(path for path in (out, *out.absolute().parents) if path.is_dir())
            scratch = stack.enter_context(
                TemporaryDirectory(prefix=".shards-", dir=place, ignore_cleanup_errors=True)
            )
            result = fitting.run_sharded(logs[0], reading, seed, scratch)
        else:
            result = fitting.run(logs, reading, seed)
        publish(result, sections, "Labels and workers", out, report, stale=DECISIONS)
