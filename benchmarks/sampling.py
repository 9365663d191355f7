"""Effective samples a second of the Gibbs sampler and of nutpie, on the confusion model.

python -m benchmarks.sampling
"""

import time

import numpy as np
import nutpie
import pandas as pd
from arviz_stats.base import array_stats

import bayescrowd as bc
from bayescrowd.inference.engines import gibbs, nuts
from bayescrowd.inference.engines.em import mixture_of
from bayescrowd.models.votes import coded
from benchmarks import public
from benchmarks.printing import show

CHAINS, DRAWS = 4, 500
# NUTS is slow on dogs, so it gets a shorter run.
NUTS_CHAINS, NUTS_DRAWS, NUTS_TUNING = 2, 300, 200


def by_gibbs(log):
    """The sampler alone, as nutpie is timed."""
    model, votes = bc.models.Confusion(), coded(log)
    first = mixture_of(model, len(log.classes)).typical(len(log.workers)).parameters

    def chain(seed):
        rng = np.random.default_rng(seed)
        return list(gibbs.chain(model, votes, first, gibbs.WARM_UP, DRAWS, gibbs.FIRST_THINNING, rng))

    chain(CHAINS)
    start = time.perf_counter()
    chains = bc.jobs.run(chain, range(CHAINS), "Sampling")
    seconds = time.perf_counter() - start
    names = "prevalence", "matrices", "crowd", "spread"
    return seconds, *(
        np.array([[getattr(draw, name) for draw in draws] for draws in chains]) for name in names
    )


def by_fit(log):
    """The whole of `fit`, with its labeller, diagnostics, likelihoods and predictions."""
    bc.fit(log, "confusion", "gibbs", draws=10)
    start = time.perf_counter()
    posterior = bc.fit(log, "confusion", "gibbs", chains=CHAINS, draws=DRAWS).posterior["posterior"]
    return time.perf_counter() - start, *(
        posterior[name].values for name in ("prevalence", "confusion", "crowd", "spread")
    )


def by_nutpie(log):
    compiled = nutpie.compile_pymc_model(bc.models.Confusion().build(log), var_names=nuts.VARIABLES)
    start = time.perf_counter()
    tree = nutpie.sample(
        compiled,
        draws=NUTS_DRAWS,
        tune=NUTS_TUNING,
        chains=NUTS_CHAINS,
        seed=0,
        progress_bar=False,
        save_warmup=False,
    )
    seconds = time.perf_counter() - start
    return seconds, *(
        tree["posterior"][name].values for name in ("prevalence", "matrices", "crowd", "spread")
    )


def rates(seconds, prevalence, confusion, crowd, spread):
    accuracy = np.einsum("cdwkk,cdk->cdw", confusion, prevalence)
    values = np.concatenate([accuracy, prevalence, crowd, spread], axis=2).astype(float)
    ess = array_stats.ess(values, chain_axis=0, draw_axis=1)
    r_hat = array_stats.rhat(values, chain_axis=0, draw_axis=1).max()
    return {
        "Seconds": seconds,
        "R-hat": r_hat,
        "Median ESS a second": np.median(ess) / seconds,
        "Least ESS a second": ess.min() / seconds,
    }


def main():
    for name in ("rte", "dogs"):
        log = public.without_gold(public.read(name))
        runs = {"nutpie": by_nutpie, "Gibbs": by_gibbs, "All of `fit`": by_fit}
        table = pd.DataFrame({row: rates(*run(log)) for row, run in runs.items()}).T
        for row in list(runs)[1:]:
            table.loc[f"{row}, times nutpie"] = (table.loc[row] / table.loc["nutpie"])[2:]
        show(name, table, dict(zip(table, (".1f", ".2f", ".1f", ".1f"), strict=True)))


if __name__ == "__main__":
    main()
