"""One crowd's default fit beside the plain method, and both against the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit

# Our error may be this many times the plain method's, and this many standard errors more.
ALLOWED = 1.15
NOISE = 3.0


@dataclass(frozen=True)
class Trial:
    ours: np.ndarray
    plain: np.ndarray
    """The loss on each task or item."""
    held: dict
    """For each sort of 90% interval, the share that holds the truth."""
    power: int = 1
    """A loss is an error to this power."""

    @property
    def excess(self):
        """For each task, how far our loss is above what is allowed."""
        return self.ours - ALLOWED**self.power * self.plain

    @property
    def clearly_worse(self):
        """Of a few items, the losses have no standard error to speak of."""
        excess = self.excess
        return len(excess) > 8 and excess.mean() > NOISE * excess.std(ddof=1) / np.sqrt(len(excess))


def log_of(crowd):
    classes = sorted({*crowd.votes["label"], *crowd.truth}) if crowd.kind == "classes" else None
    return bc.read(
        crowd.votes, task="task", worker="worker", label="label", answers=crowd.kind, classes=classes
    )


def fit_of(crowd, **options):
    return bc.fit(log_of(crowd), **{"draws": 100} | options)


def trial_of(crowd, **options):
    score = {"classes": _classes, "ratings": _ratings, "pairs": _pairs, "several": _several}[crowd.kind]
    return score(crowd, fit_of(crowd, **options))


def _held(low, truth, high):
    # Stored draws have single precision.
    slack = 1e-6 * np.abs(truth)
    return np.mean((np.asarray(low) <= truth + slack) & (truth - slack <= np.asarray(high)))


def _estimates(fit, quantity):
    table = bc.estimate(fit).table
    return table[table["quantity"] == quantity]


def _classes(crowd, fit):
    classes = [int(name) for name in fit.log.classes]
    truth = pd.Index(classes).get_indexer(crowd.truth)[fit.labels["task"]]
    counts = pd.crosstab(crowd.votes["task"], crowd.votes["label"])
    counts = counts.reindex(index=fit.labels["task"], columns=classes, fill_value=0).to_numpy(float)
    right = credit(fit.probabilities, truth)
    shares = _estimates(fit, "share")
    accuracy = _estimates(fit, "accuracy")
    workers = fit.workers
    held = {
        "shares": _held(shares["low"], np.eye(len(classes))[truth].mean(axis=0), shares["high"]),
        "accuracy": _held(accuracy["low"], right.mean(), accuracy["high"]),
        "workers": _held(
            workers["accuracy_low"], crowd.accuracy[workers["worker"]].to_numpy(), workers["accuracy_high"]
        ),
    }
    return Trial(1 - right, 1 - credit(counts, truth), held)


def _ratings(crowd, fit):
    labels = fit.labels.sort_values("task")
    plain = crowd.votes.groupby("task")["label"].mean().to_numpy()
    mean = _estimates(fit, "mean")
    held = {
        "scores": _held(labels["score_low"], crowd.truth, labels["score_high"]),
        "mean": _held(mean["low"], crowd.truth.mean(), mean["high"]),
    }
    return Trial((labels["score"].to_numpy() - crowd.truth) ** 2, (plain - crowd.truth) ** 2, held, power=2)


def _pairs(crowd, fit):
    """Scores have no natural unit, so an item's loss is the true gap to each item that it is wrongly set against."""
    items = fit.items
    truth = crowd.truth[items["item"].str.removeprefix("item").astype(int)]
    truth = truth - pd.Series(truth).groupby(items["group"].to_numpy()).transform("mean").to_numpy()
    gap = (truth[:, None] - truth) * (items["group"].to_numpy()[:, None] == items["group"].to_numpy())

    def loss(score):
        return ((abs(gap) - gap * np.sign(np.round(score[:, None] - score, 6))) / 2).mean(axis=1)

    held = {"scores": _held(items["score_low"], truth, items["score_high"])}
    return Trial(loss(items["score"].to_numpy()), loss(bradley_terry(crowd.votes, items["item"])), held)


def bradley_terry(votes, items):
    """A tie is half a win, and a slight penalty keeps the scores finite."""
    left, right = (np.eye(len(items))[pd.Index(items).get_indexer(votes[side])] for side in ("left", "right"))
    won = votes["label"].map({"left": 1, "tie": 0.5, "right": 0}).to_numpy(float)

    def loss(score):
        gap = (left - right) @ score
        value = np.logaddexp(0, gap).sum() - won @ gap + 0.01 * score @ score
        return value, (expit(gap) - won) @ (left - right) + 0.02 * score

    return minimize(loss, np.zeros(len(items)), jac=True, tol=1e-9).x


def _several(crowd, fit):
    boxes = list(fit.log.options)
    truth = crowd.truth[:, [int(box.removeprefix("box")) for box in boxes]]
    share = crowd.votes["label"].str.get_dummies()[boxes].groupby(crowd.votes["task"]).mean().to_numpy()
    ours = fit.labels.sort_values("task")[[f"p_{box}" for box in boxes]].to_numpy()

    def loss(chance):
        return abs((1 + np.sign(chance - 0.5)) / 2 - truth).sum(axis=1)

    shares = _estimates(fit, "share")
    return Trial(
        loss(ours), loss(share), {"shares": _held(shares["low"], truth.mean(axis=0), shares["high"])}
    )


def against_nuts(crowd, *fits):
    """The default's draws of the truths beside those of NUTS. Distances are in units of the latter's typical sd."""
    name = "truth" if crowd.kind == "several" else "score"
    ours, exact = (fit.posterior["posterior"][name].astype(float) for fit in fits)
    axis = {"pairs": "item", "several": "box"}.get(crowd.kind)
    truth = (
        crowd.truth[..., [int(each.removeprefix(axis)) for each in ours[axis].values]]
        if axis
        else crowd.truth
    )
    truth = truth - truth.mean() * (crowd.kind == "pairs")
    means = [each.mean(("chain", "draw")).values for each in (ours, exact)]
    sds = [np.sqrt(each.var(("chain", "draw")).values.mean()) for each in (ours, exact)]
    errors = [np.sqrt(np.mean((mean - truth) ** 2)) for mean in means]
    return {
        "distance": np.sqrt(np.mean((means[0] - means[1]) ** 2)) / sds[1],
        "sd": sds[0] / sds[1],
        "error": errors[0] / errors[1],
        "settled": fits[1].convergence.r_hat < 1.1,
    }
