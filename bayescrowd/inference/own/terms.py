"""What a user's model gave to `observe`, as numbers at its draws."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.models.statement import LOG_PRIOR, RULED_OUT, TASK_LIKELIHOOD, VOTE_LOG_PROBABILITY
from bayescrowd.numerics.arrays import Floats

type Draw = Mapping[str, Floats]
"""A value of each of the model's free variables."""


class Terms(NamedTuple):
    """At one draw. A *subtype* is a class, or one of its levels."""

    log_prior: Floats
    """(task, subtype)."""
    votes: Floats
    """(vote, subtype): the vote's log-probability."""
    log_likelihood: Floats
    """(task,): of its votes and its gold."""


def observes(statement: Any, log: VoteLog) -> bool:
    """Whether the model added this log's votes with `observe`."""
    votes = statement.named_vars.get(VOTE_LOG_PROBABILITY)
    return votes is not None and votes.type.shape[0] == len(log.task)


def evaluator(statement: Any) -> Callable[[Draw], Terms]:
    import pytensor

    free = statement.free_RVs
    function = pytensor.function(
        free,
        [statement[name] for name in (LOG_PRIOR, VOTE_LOG_PROBABILITY, TASK_LIKELIHOOD)],
        givens={each: statement.rvs_to_values[each].astype(each.dtype) for each in statement.observed_RVs},
        on_unused_input="ignore",
        # Compiling would take longer than some hundreds of calls do.
        mode=pytensor.compile.Mode("py", "fast_compile"),
    )

    def terms(draw: Draw) -> Terms:
        with np.errstate(all="ignore"):
            found = function(*(draw[variable.name] for variable in free))
        return Terms(*(np.maximum(values, RULED_OUT) for values in found))

    return terms


def each_draw(draws: Any, statement: Any) -> Iterator[Draw]:
    """Those of a dataset, chain by chain."""
    values = {variable.name: draws[variable.name].values for variable in statement.free_RVs}
    for place in np.ndindex(draws.sizes["chain"], draws.sizes["draw"]):
        yield {name: each[place] for name, each in values.items()}
