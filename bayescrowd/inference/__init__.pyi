from .aggregator import Aggregator
from .checks.comparison import Comparison, compare
from .fitted import Fitted
from .fitting import fit
from .kinds.form import FormFit
from .kinds.pairs import PairFit
from .kinds.result import KindFit
from .labeller.labeller import Labeller
from .result import Fit
from .sharded import ShardedFit
from .storage.loading import AnyFit, class_fit, fit_of, load, opened

__all__ = [
    "Aggregator",
    "AnyFit",
    "Comparison",
    "Fit",
    "Fitted",
    "FormFit",
    "KindFit",
    "Labeller",
    "PairFit",
    "ShardedFit",
    "class_fit",
    "compare",
    "fit",
    "fit_of",
    "load",
    "opened",
]
