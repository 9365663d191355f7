from . import bonuses, community, jobs, live, markets, models, payments, processes, rewards
from .analysis import analyze
from .estimates import check, estimate
from .inference import (
    Aggregator,
    Fit,
    FormFit,
    KindFit,
    PairFit,
    ShardedFit,
    compare,
    fit,
    load,
)
from .live import Batch
from .logs import ShardedLog, VoteLog, datasets, read, read_form, read_shards
from .messages.errors import InputError
from .rewards import roster

__all__ = [
    "Aggregator",
    "Batch",
    "Fit",
    "FormFit",
    "InputError",
    "KindFit",
    "PairFit",
    "ShardedFit",
    "ShardedLog",
    "VoteLog",
    "analyze",
    "bonuses",
    "check",
    "community",
    "compare",
    "datasets",
    "estimate",
    "fit",
    "jobs",
    "live",
    "load",
    "markets",
    "models",
    "payments",
    "processes",
    "read",
    "read_form",
    "read_shards",
    "rewards",
    "roster",
]
