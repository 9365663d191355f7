"""The report on how a fit of classes was made."""

import numpy as np

from bayescrowd.estimates import Estimates
from bayescrowd.inference import Fit
from bayescrowd.messages.words import shorten
from bayescrowd.report.estimates import percent
from bayescrowd.report.page import Block, Section, Text

# A share in the posterior is explained if it is this far from the estimate.
NOTABLE_GAP = 0.03


def section(fit: Fit, estimates: Estimates) -> Section:
    model = fit.worker_model.name if fit.learned else fit.model
    approximate = " That engine's intervals on workers are approximate." if fit.engine == "map" else ""
    decision = f"All this rests on {fit.size}, fitted with the `{fit.engine}` engine.{approximate}"
    blocks: list[Block] = [*map(Text, fit.whole.outline.notes), Text(f"The worker model is `{model}`.")]
    if fit.earlier and len(fit.earlier.task):
        blocks.append(Text(f"The prior is an earlier fit of {fit.earlier}."))
    if fit.convergence:
        blocks.append(
            Text(
                f"The sampler's checks: R-hat is at most {fit.convergence.r_hat:.3f} (it should be under 1.05), and "
                f"the draws are worth at least {fit.convergence.ess:,.0f} independent ones (100 are needed)."
            )
        )
    return Section("Basis", decision, [*blocks, *_on_the_blend(fit), *_on_the_posterior(fit, estimates)])


def _on_the_blend(fit: Fit) -> list[Block]:
    if "votes" not in fit.part_weights or fit.whole.judge.all():
        return []
    words = (
        f"We put the correlation between two workers' errors on one task at {fit.labeller.correlation:.2f}. The "
        f"higher it is, the less the worker models can be trusted alone, so about {fit.part_weights['votes']:.0%} of "
        "each confidence comes from the weighted share of the votes."
    )
    return [Text(words)]


def _on_the_posterior(fit: Fit, estimates: Estimates) -> list[Block]:
    """Why posterior.nc differs from the tables, where it does."""
    rows = estimates.table.query("quantity == 'share' and group == ''")
    sampled = fit.posterior["posterior"]["prevalence"].values.mean(axis=(0, 1))
    gaps = np.abs(rows["estimate"].to_numpy() - sampled)
    found: list[Block] = []
    if gaps.max() > NOTABLE_GAP:
        row = rows.iloc[gaps.argmax()]
        source = (
            "is corrected by the check" if estimates.checked else "also rests on the labeller's other parts"
        )
        found.append(
            Text(
                f"In `posterior.nc` the share of {shorten(row['class'], 40)!r} is {percent(sampled[gaps.argmax()])}, "
                f"where we estimate {percent(row.estimate)}. That file holds the worker model alone, which takes "
                f"workers' errors to be independent. The estimate {source}, and is the one to use."
            )
        )
    if "corrected" in fit.posterior:
        found.append(
            Text(
                "`workers.csv` allows for the check and gives each judge its own figures. In `posterior.nc` those "
                "draws are in the group `corrected`, and the group `posterior` holds what was sampled."
            )
        )
    return found
