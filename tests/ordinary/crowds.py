"""Simulated crowds of the sort that anyone may meet, for every kind of answer. None is drawn from our models."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.ordinary.design import FEATURES, Design, features_from


@dataclass(frozen=True)
class Crowd:
    kind: str
    features: frozenset
    votes: pd.DataFrame
    truth: np.ndarray
    """By task, or for pairs by item."""
    accuracy: pd.Series = field(default_factory=pd.Series)
    """For classes: each worker's chance of being right on her own tasks."""
    guessers: tuple = ()


def crowd(seed):
    """Successive seeds take the kinds of answer in turn."""
    rng = np.random.default_rng(seed)
    make, own_features = KINDS[seed % len(KINDS)]
    features = features_from([*FEATURES, *own_features], rng)
    tasks = int(rng.choice([60, 200, 600]))
    design = Design.drawn(features, tasks, rng)
    return replace(make(design, rng), guessers=tuple(np.flatnonzero(design.guesses)))


def _table(design, given, **columns):
    """Each column has a value for each task and place."""
    columns = {"task": np.arange(len(given))[:, None], "worker": design.voters, **columns}
    return pd.DataFrame({name: np.broadcast_to(each, given.shape)[given] for name, each in columns.items()})


def classes(design, rng):
    features, voters = design.features, design.voters
    count = int(rng.choice([2, 2, 3, 5, 8]))
    shares = rng.dirichlet(np.full(count, 6))
    if "a rare class" in features:
        shares[0] = 0.03 * shares[1:].sum()
    truth = rng.choice(count, len(voters), p=shares / shares.sum())
    truth = design.arranged(truth, truth, rng)
    ability = rng.uniform(0.8, 2.8) + design.trait(0.7, rng)
    knows = expit(ability[voters] - 2 * (design.hardness - 1)) * ~design.guesses[voters]
    meant = np.broadcast_to(truth[:, None], voters.shape)
    if "a misled crowd" in features:
        expert = rng.permutation(len(ability)) < max(len(ability) // 10, 1)
        misled = (rng.random((len(voters), 1)) < 0.15) & ~expert[voters]
        meant = np.where(misled, (meant + 1) % count, meant)
        knows = np.where(expert[voters], 0.97, knows)
    habit = rng.dirichlet(np.full(count, 1 if "habits" in features else 1000), len(ability))
    chances = knows[..., None] * np.eye(count)[meant] + (1 - knows[..., None]) * habit[voters]
    label = (chances.cumsum(axis=2) < rng.random((*voters.shape, 1))).sum(axis=2)
    right = np.take_along_axis(chances, truth[:, None, None], axis=2)[..., 0]
    votes = _table(design, design.bought(np.eye(count)[label]), label=label, right=right)
    accuracy = votes.groupby("worker")["right"].mean()
    return Crowd("classes", features, votes.drop(columns="right"), truth, accuracy)


def ratings(design, rng):
    """The truth is what a typical careful worker would say on average, or of skewed values without noise."""
    features, voters = design.features, design.voters
    level = rng.normal(0, 1, len(voters))
    if "rare extremes" in features:
        level = np.where(rng.random(len(level)) < 0.02, -6, 0.3 * level)
    if "two camps" in features:
        level = 0.3 * level + rng.choice([-1.2, 1.2], len(level))
    level = design.arranged(level, level, rng)
    noise = rng.uniform(0.15, 0.5 if "skew" in features else 0.9)
    bias = design.trait(0.4 * noise, rng)
    slope = 1 + design.trait(0.1, rng)
    own_noise = noise * np.exp(design.trait(0.3, rng))

    def written(seen):
        if "skew" in features:
            return np.exp(seen)
        if "a ceiling" in features:
            return np.minimum(seen, 0.5)
        return (1.2 * seen).round().clip(-2, 2) if "five steps" in features else seen

    def answers(who):
        errors = design.hardness * own_noise[who] * rng.standard_normal(who.shape)
        return written(slope[who] * level[:, None] + bias[who] + errors)

    truth = answers(rng.integers(len(bias), size=(len(level), 2000))).mean(axis=1)
    if "skew" in features:
        truth = written(level)
    label = answers(voters)
    label = np.where(design.guesses[voters], rng.permutation(label.ravel()).reshape(label.shape), label)
    origin, unit = (3, 1) if "five steps" in features else (0, 1) if "skew" in features else (50, 12)
    if "other units" in features:
        origin, unit = rng.normal(0, 100), rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 3)
    votes = _table(design, design.bought(label), label=origin + unit * label.round(3))
    if "a typo" in features:
        votes.loc[rng.integers(len(votes)), "label"] = origin + unit * 20 * abs(label).max()
    return Crowd("ratings", features, votes, origin + unit * truth)


def pairs(design, rng):
    features = design.features
    items = int(rng.choice([2, 2, 4, 8, 20]))
    if "few prompts" in features:
        voters = design.voters[: 4 * items]
        design = Design(features, voters, design.votes, design.guesses)
    voters = design.voters
    spread = 0 if "equal items" in features else 0.2 if "close items" in features else 1
    score = rng.normal(0, 2 if "far items" in features else spread, items)
    first = np.arange(len(voters)) % items
    sides = np.column_stack([first, (first + rng.integers(1, items, len(first))) % items])
    sides = design.arranged(sides, np.sort(sides, axis=1) @ [items, 1], rng)
    effect = rng.normal(0, rng.choice([0, 0.5, 1.5]), len(sides)) * design.hardness[:, 0]
    difference = score[sides] @ [1, -1] + effect
    swapped = rng.random(voters.shape) < 0.5
    left, right = np.where(swapped, sides.T[::-1, :, None], sides.T[:, :, None])
    taste = rng.normal(0, 0.7 * ("tastes" in features), (len(design.guesses), items))
    slope = (1 + design.trait(0.25, rng)) * ~design.guesses
    seen = np.where(swapped, -1, 1) * difference[:, None] + taste[voters, left] - taste[voters, right]
    seen = slope[voters] * seen + design.trait(0.3, rng)[voters] + rng.logistic(size=voters.shape)
    outcome = np.sign(seen) * (abs(seen) > 0.5 * ("ties" in features))
    label = np.array(["right", "tie", "left"])[outcome.astype(int) + 1]
    names = np.array([f"item{item}" for item in range(items)])
    given = design.bought(np.where(swapped, -outcome, outcome))
    return Crowd(
        "pairs", features, _table(design, given, left=names[left], right=names[right], label=label), score
    )


def several(design, rng):
    features, voters = design.features, design.voters
    boxes = int(rng.choice([3, 6, 10]))
    shares = rng.uniform(0.1, 0.5, boxes)
    shares[0] = 0.02 if "a rare box" in features else 0.9 if "a common box" in features else shares[0]
    truth = rng.random((len(voters), boxes)) < shares
    truth = design.arranged(truth, truth.sum(axis=1), rng)
    finds = rng.uniform(0.8, 3)
    adds = -finds if "as many added as missed" in features else rng.uniform(-4.5, -2.5)
    skill = (1 + design.trait(0.2, rng))[voters] / np.sqrt(design.hardness)
    log_odds = skill[..., None] * np.where(truth, finds, adds)[:, None] + design.trait(0.4, rng)[voters, None]
    ticked = rng.random(log_odds.shape) < np.where(design.guesses[voters, None], 0.3, expit(log_odds))
    names = np.array([f"box{box}" for box in range(boxes)])
    label = np.array([["|".join(names[vote]) or "none" for vote in task] for task in ticked])
    return Crowd("several", features, _table(design, design.bought(ticked.astype(int)), label=label), truth)


KINDS = [
    (classes, [("a rare class",), ("a misled crowd",), ("habits",)]),
    (
        ratings,
        [("rare extremes", "two camps"), ("skew", "a ceiling", "five steps"), ("other units",), ("a typo",)],
    ),
    (pairs, [("equal items", "close items", "far items"), ("few prompts",), ("ties",), ("tastes",)]),
    (several, [("a rare box", "a common box"), ("as many added as missed",)]),
]
