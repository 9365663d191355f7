"""The pieces of a PyMC statement that every model needs, the user's own included."""

from typing import Any

import numpy as np

from bayescrowd.logs import VoteLog

# Far below any real log-likelihood, yet finite, which keeps gradients defined.
RULED_OUT = -1e9
# The names that `observe` gives to what it works with.
TASK_LIKELIHOOD = "task_log_likelihood"
LOG_PRIOR = "observed_log_prior"
VOTE_LOG_PROBABILITY = "observed_log_probability"


def coordinates(log: VoteLog) -> dict[str, Any]:
    """Name the dimensions of a PyMC model.

    Parameters
    ----------
    log : VoteLog

    Returns
    -------
    dict for `pm.Model(coords=...)`, with task, worker, truth and label.

    Examples
    --------
    >>> bc.models.coordinates(fit.log)["truth"]
    ['negative', 'neutral', 'positive']
    """
    classes = list(log.classes)
    return {"task": list(log.tasks), "worker": list(log.workers), "truth": classes, "label": classes}


def observe(log: VoteLog, prevalence: Any, vote_log_probability: Any, levels: int = 1) -> Any:
    """Add the votes to the model in context, with the true labels summed out and gold held fixed.

    Parameters
    ----------
    log : VoteLog
    prevalence : tensor (class,) or (task, class)
        The prior of the true class. With a row for each task, it can depend on the task's inputs.
    vote_log_probability : tensor (vote, class)
        The log-probability of each vote, were its task of each class.
    levels : int
        Where each class has several levels of task, both tensors have a column for each, class by class.

    Returns
    -------
    The variable `label_probability`. It also defines `task_log_likelihood`, which lets `compare` score the model.
    Rewards and the predictive check are worked out from the two tensors.

    Examples
    --------
    >>> import numpy as np, pymc as pm
    >>> log, prior = fit.log, np.tile([0.2, 0.3, 0.5], (300, 1))
    >>> with pm.Model(coords=bc.models.coordinates(log)) as model:
    ...     _ = bc.models.observe(log, prior, np.log(0.1 + 0.7 * np.eye(3))[log.label])
    >>> "label_probability" in model.named_vars
    True
    """
    import pymc as pm
    import pytensor.tensor as pt

    tasks = len(log.tasks)
    classes = len(log.classes)
    subtype_class = np.repeat(np.arange(classes), levels)
    # A control task was planted, so it says nothing about how common its class is.
    prior = pt.where(log.control[:, None], -np.log(levels), pt.atleast_2d(pt.log(prevalence)))
    _name(LOG_PRIOR, prior, (tasks, classes * levels))
    _name(VOTE_LOG_PROBABILITY, vote_log_probability, (len(log.task), classes * levels))
    votes = pt.zeros((tasks, classes * levels))[log.task].inc(vote_log_probability)
    against_gold = log.has_gold[:, None] & (subtype_class != log.gold[:, None])
    joint = prior + votes + RULED_OUT * against_gold
    pm.Potential("votes", pm.Deterministic(TASK_LIKELIHOOD, pt.logsumexp(joint, axis=1), dims="task").sum())
    subtypes = pt.special.softmax(joint, axis=1).reshape((tasks, classes, levels))
    return pm.Deterministic("label_probability", subtypes.sum(axis=2), dims=("task", "truth"))


def _name(name: str, tensor: Any, shape: tuple[int, int]) -> None:
    """Unlike a deterministic, it is not kept at every draw."""
    import pymc as pm
    import pytensor.tensor as pt

    pm.modelcontext(None).add_named_variable(pt.broadcast_to(tensor, shape).copy(name))
