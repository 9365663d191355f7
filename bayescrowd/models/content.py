"""What a task's own text or numbers say of its answer."""

from dataclasses import dataclass
from typing import Any

from bayescrowd.numerics.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class ContentModel:
    """A Bayesian linear regression of the tasks' answers on their content, which gives each task a prior.

        answer[task] ~ Normal(mean answer + features[task] · weights, 1)      weights ~ Normal(0, 1 / √ridge)

    An answer is what the votes say, as probabilities or a score. A task's *score* is its prediction by the weights
    that the other folds of tasks give, so its own votes have no part in it. Then, in log odds,

        prior[task]  = usual + offsets + slope · score[task]
        belief[task] = votes[task] + half / (half + its votes) · (prior[task] - usual)

    where the slope, which is at least zero, and the offsets make the votes most probable. A check adds to that weight,
    tempers the whole, and adds the score of a second regression, on the errors that it shows.

    Parameters
    ----------
    ridge : float
        The prior precision of the weights. A task's features have a length of about 1.
    slope : float
        The prior sd of the slope and of each offset, for scores of size 1.
    doubt : float
        How many times more probable they must make the votes, for even odds that they are not all zero.
    half : float
        The number of votes at which the prior has half its weight.
    temper, weight, errors : float
        The prior sds of what a check changes: how sure all beliefs are, the prior's weight, and that of the errors.

    Examples
    --------
    >>> bc.models.ContentModel().half
    3.0
    """

    ridge: float = 3.0
    slope: float = 3.0
    doubt: float = 12.0
    half: float = 3.0
    temper: float = 0.15
    weight: float = 0.3
    errors: float = 0.5

    def build(self, features: Floats, answers: Floats) -> Any:
        """The regression as a PyMC model.

        Parameters
        ----------
        features : ndarray, shape (tasks, features)
            Centred.
        answers : ndarray, shape (tasks, classes)

        Returns
        -------
        pymc.Model

        Examples
        --------
        >>> import numpy as np
        >>> bc.models.ContentModel().build(np.eye(3) - 1 / 3, np.eye(3)).free_RVs
        [weights]
        """
        import pymc as pm

        with pm.Model() as model:
            weights = pm.Normal("weights", 0, self.ridge**-0.5, shape=(features.shape[1], answers.shape[1]))
            pm.Normal("answer", answers.mean(axis=0) + features @ weights, 1, observed=answers)
        return model
