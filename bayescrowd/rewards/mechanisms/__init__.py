"""The mechanisms by name."""

from collections.abc import Callable

from bayescrowd.inference import Fit, Fitted, class_fit
from bayescrowd.messages.errors import InputError
from bayescrowd.rewards.mechanisms import gold, peers, posterior, threshold, trust
from bayescrowd.rewards.mechanisms.scoring import Scorer

type Mechanism = Callable[[Fit], Scorer]

DEFAULT = "posterior"
MECHANISMS: dict[str, Mechanism] = {
    DEFAULT: posterior.posterior,
    "threshold": threshold.threshold,
    "gold": gold.gold,
    "trust": trust.trust,
    "dasgupta-ghosh": peers.dasgupta_ghosh,
    "correlated-agreement": peers.correlated_agreement,
    "peer-truth-serum": peers.peer_truth_serum,
}


def prepare(fit: Fitted, name: str, level: float | None = None, certainty: float | None = None) -> Scorer:
    if name not in MECHANISMS:
        raise InputError(f"there is no mechanism {name!r}: choose {', '.join(MECHANISMS)}")
    settings = {
        key: value for key, value in (("level", level), ("certainty", certainty)) if value is not None
    }
    if settings and name != "threshold":
        raise InputError("a level and a certainty belong to the threshold mechanism only")
    if name == DEFAULT:
        return posterior.posterior(fit)
    classes = class_fit(fit, f"the {name} mechanism").by_votes
    return threshold.threshold(classes, **settings) if settings else MECHANISMS[name](classes)
