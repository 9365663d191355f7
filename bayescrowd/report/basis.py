"""The report on how a fit was made."""

import numpy as np

from bayescrowd.estimates import Estimates
from bayescrowd.inference import Fit, KindFit
from bayescrowd.messages.words import shorten
from bayescrowd.report.numbers import percent
from bayescrowd.report.page import Block, Section, Text

TITLE = "How this was worked out"
# A share in the posterior is explained if it is this far from the estimate.
NOTABLE_GAP = 0.03


def section(fit: Fit, found: Estimates) -> Section:
    model = fit.worker_model.name if fit.learned else fit.model
    method = f"For specialists: the worker model is `{model}`, fitted by the `{fit.engine}` engine."
    if fit.approximate:
        method += " That engine's ranges for workers are approximate."
    if fit.convergence:
        method += (
            f" The sampler's R-hat is at most {fit.convergence.r_hat:.3f}, and should be under 1.05. Its effective "
            f"sample size is at least {fit.convergence.ess:,.0f}, and should be over 100."
        )
    blocks: list[Block] = [*map(Text, fit.whole.outline.notes)]
    if fit.earlier and len(fit.earlier.task):
        blocks.append(Text(f"It started from an earlier batch of {fit.earlier}."))
    blocks += [Text(method), *_on_the_blend(fit), *_on_the_posterior(fit, found)]
    return Section(TITLE, f"All this rests on {fit.size}.", blocks)


def of_other_kinds(fit: KindFit) -> Section:
    method = (
        "For specialists: the model was fitted by expectation propagation."
        + " Its ranges are approximate." * (fit.convergence is None)
    )
    return Section(TITLE, f"All this rests on {fit.size}.", [*map(Text, fit.log.notes), Text(method)])


def _on_the_blend(fit: Fit) -> list[Block]:
    if "votes" not in fit.part_weights or fit.whole.judge.all():
        return []
    words = (
        f"Two workers' errors on one task have a correlation of {fit.labeller.correlation:.2f}. Worker models take "
        f"it to be 0, and so grow too sure. To allow for that, {fit.part_weights['votes']:.0%} of each confidence "
        "comes from a weighted count of the votes."
    )
    return [Text(words)]


def _on_the_posterior(fit: Fit, found: Estimates) -> list[Block]:
    """Why posterior.nc differs from the tables, where it does."""
    rows = found.table.query("quantity == 'share' and group == ''")
    sampled = fit.posterior["posterior"]["prevalence"].values.mean(axis=(0, 1))
    gaps = np.abs(rows["estimate"].to_numpy() - sampled)
    blocks: list[Block] = []
    if gaps.max() > NOTABLE_GAP:
        row = rows.iloc[gaps.argmax()]
        source = "is corrected by the check" if found.checked else "allows for errors that workers share"
        blocks.append(
            Text(
                f"In `posterior.nc` the share of {shorten(row['class'], 40)!r} is {percent(sampled[gaps.argmax()])}, "
                f"since that file holds the worker model alone. Use this report's {percent(row.estimate)}, "
                f"which {source}."
            )
        )
    if "corrected" in fit.posterior:
        blocks.append(
            Text(
                "The figures in `workers.csv` allow for the check and for each judge. In `posterior.nc` their "
                "draws are in the group `corrected`, and the group `posterior` holds what was sampled."
            )
        )
    return blocks
