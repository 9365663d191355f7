"""What gold says that votes cannot: who is really right, which classes the crowd overuses, and how sure to be."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints

# Most crowds need little correction and a few need much, so all the priors share an unknown scale.
SCALES = 0.5, 1.0, 2.0
# The effects that say what is mistaken for what. Like a matrix, they cannot be learned for very many classes.
PATTERNS = "crowd_pattern", "habit", "pattern"


class Traits(NamedTuple):
    """What the votes alone show of each worker, through which gold on some workers speaks of the others."""

    standing: Floats
    """(worker, 2): her agreement with the labels and the log of her votes, both standardised."""
    habit: Floats
    """(worker, label): her share of each label, less the crowd's."""
    family: Ints
    """(worker,): a judge's family, counted from 1; 0 for a person."""
    kinship: Floats
    """(worker,): one over the root of her family's size; 0 for a person."""
    latitude: Floats
    """(worker,): the factor on the prior of her weight, which is larger the less the votes show of her."""


class Design(NamedTuple):
    """Tasks with gold. An *answer* is a pair of a worker and a label that occurs on them."""

    log_belief: Floats
    """(task, class): centred log-probabilities from the votes alone."""
    incidence: Any
    """(task, answer), sparse: 1 where the task got the answer, or less if it has over `depth` votes."""
    worker: Ints
    label: Ints
    """(answer,), like `worker`."""
    gold: Ints
    traits: Traits
    depth: float
    patterns: bool
    """Whether the effects in PATTERNS are in the model."""


class Effects(NamedTuple):
    """The unknowns. `GoldModel` has the prior standard deviation of each, under the same name."""

    temper: Any
    bias: Any
    shares: Any
    crowd_pattern: Any
    habit: Any
    standing: Any
    family: Any
    weight: Any
    pattern: Any


@dataclass(frozen=True, kw_only=True)
class GoldModel:
    """A multinomial regression of the truth on the votes, centred on the labeller without gold.

    With p that labeller's probabilities, the log-odds of class k are

        (1 + temper) log p[k] + bias[k]
        + the sum over votes of   pattern[worker, label, k] + [label = k] trust[worker]
        + the mean over votes of  crowd_pattern[label, k] + [label = k] shares + habit h[worker, k]

    where trust = weight[worker] + family[worker's family] + standing · (her agreement, her activity), and h is
    how much more often she gives k than the crowd does. Every effect has a normal prior around zero, so no gold
    changes nothing, and each further task moves the labeller a little.

    Parameters
    ----------
    temper, bias, shares, crowd_pattern, habit, standing, family, weight, pattern : float
        The prior standard deviation of each effect, before it is multiplied by a shared scale of ½, 1 or 2.

    Examples
    --------
    >>> print(bc.models.GoldModel(weight=0.5))
    log-odds[k] = ...
      weight[worker] ~ Normal(0, scale * 0.5 * latitude)
    ...
    """

    temper: float = 0.25
    bias: float = 0.3
    shares: float = 1.0
    crowd_pattern: float = 0.5
    habit: float = 2.0
    standing: float = 0.08
    family: float = 0.25
    weight: float = 0.25
    pattern: float = 0.2

    def __str__(self) -> str:
        indices = Effects(
            "", "[k]", "", "[label, k]", "", "[trait]", "[family]", "[worker]", "[worker, label, k]"
        )
        priors = (
            f"  {name}{index} ~ Normal(0, scale * {getattr(self, name):g}{' * latitude' * (name == 'weight')})"
            for name, index in indices._asdict().items()
        )
        story = (
            "log-odds[k] = (1 + temper) * log p[k] + bias[k]",
            "  + sum over votes of pattern[worker, label, k] + (label = k) * trust[worker]",
            "  + mean over votes of crowd_pattern[label, k] + (label = k) * shares + habit * overuse[worker, k]",
            "trust = weight + family / sqrt(its size) + standing * (agreement, activity)",
            f"  scale ~ one of {SCALES}",
        )
        return "\n".join([*story, *priors])

    def prior_sd(self, design: Design) -> Effects:
        """The prior standard deviations, each in the shape of its effect.

        Parameters
        ----------
        design : Design

        Returns
        -------
        Effects
        """
        classes = design.log_belief.shape[1]
        traits = design.traits
        shapes = Effects(
            temper=(),
            bias=classes,
            shares=(),
            crowd_pattern=(classes, classes),
            habit=(),
            standing=2,
            family=traits.family.max() + 1,
            weight=len(traits.family),
            pattern=(len(design.worker), classes),
        )
        if not design.patterns:
            shapes = shapes._replace(**dict.fromkeys(PATTERNS, 0))
        sd = Effects(
            *(np.full(shape, float(getattr(self, name))) for name, shape in shapes._asdict().items())
        )
        return sd._replace(weight=sd.weight * traits.latitude)

    def build(self, design: Design) -> Any:
        """The model's definition.

        Parameters
        ----------
        design : Design

        Returns
        -------
        pymc.Model
        """
        import pymc as pm

        with pm.Model() as model:
            scale = pm.math.constant(SCALES)[pm.DiscreteUniform("scale_index", 0, len(SCALES) - 1)]
            effects = Effects(
                *(pm.Normal(name, 0, scale * sd) for name, sd in self.prior_sd(design)._asdict().items())
            )
            logits = log_odds(effects, design._replace(incidence=design.incidence.toarray()))
            pm.Categorical("gold", logit_p=pm.Deterministic("log_odds", logits), observed=design.gold)
        return model


NO_EFFECTS = GoldModel(**dict.fromkeys(Effects._fields, 0.0))


def trust_of(effects: Effects, traits: Traits) -> Any:
    """(worker,), of arrays or tensors."""
    return (
        effects.weight + effects.family[traits.family] * traits.kinship + traits.standing @ effects.standing
    )


def log_odds(effects: Effects, design: Design) -> Any:
    """(task, class)."""
    named = 1.0 * (design.label[:, None] == np.arange(design.log_belief.shape[1]))
    summed = trust_of(effects, design.traits)[design.worker][:, None] * named
    averaged = effects.shares * named
    if design.patterns:
        summed += effects.pattern
        averaged += effects.crowd_pattern[design.label] + effects.habit * design.traits.habit[design.worker]
    votes = design.incidence.sum(axis=1)[:, None]
    from_votes = design.incidence @ summed + design.incidence @ averaged / votes
    return (1 + effects.temper) * design.log_belief + effects.bias + from_votes


def gradient(design: Design, residual: Floats) -> Effects:
    """Of the log-likelihood, given the gold less the probabilities, (task, class)."""
    traits = design.traits
    summed = design.incidence.T @ residual
    averaged = design.incidence.T @ (residual / design.incidence.sum(axis=1)[:, None])
    named = np.arange(len(design.label)), design.label
    trust = np.bincount(design.worker, summed[named], len(traits.family))
    slopes = Effects(
        temper=(residual * design.log_belief).sum(),
        bias=residual.sum(axis=0),
        shares=averaged[named].sum(),
        standing=trust @ traits.standing,
        family=np.bincount(traits.family, trust * traits.kinship),
        weight=trust,
        **dict.fromkeys(PATTERNS, np.zeros(0)),
    )
    if not design.patterns:
        return slopes
    by_label = [np.bincount(design.label, column, residual.shape[1]) for column in averaged.T]
    habit = (averaged * traits.habit[design.worker]).sum()
    return slopes._replace(crowd_pattern=np.stack(by_label, axis=1), habit=habit, pattern=summed)
