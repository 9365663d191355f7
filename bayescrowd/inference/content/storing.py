"""The groups of labeller.nc that hold a prior from content."""

from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from bayescrowd.answers.families import FAMILIES
from bayescrowd.inference.content.features import Features
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.inference.content.regression import Regression
from bayescrowd.inference.content.weighing import Weighing

GROUP = "content"


class _Settings(msgspec.Struct):
    texts: tuple[str, ...]
    numbers: tuple[str, ...]
    family: str
    parameters: dict[str, float]
    slope: float
    half: float


def content_groups(prior: ContentPrior | None) -> dict[str, Any]:
    import xarray as xr

    if prior is None:
        return {}
    features = prior.features
    weighing = prior.weighing
    family: Any = weighing.family
    settings = _Settings(
        features.texts, features.numbers, type(family).__name__, asdict(family), weighing.slope, weighing.half
    )
    arrays = {
        "buckets": (("word",), features.buckets),
        "rarity": (("word",), features.rarity),
        "limits": (("limit", "number"), features.limits),
        "weights": (("feature", "score"), prior.regression.weights),
        "level": (("score",), prior.regression.level),
        "usual": (("natural",), weighing.usual[0]),
        "offsets": (("natural",), weighing.offsets),
        "checked": (("effect",), weighing.checked),
        "keys": (("taught",), prior.keys),
        "held_out": (("taught", "score"), prior.held_out),
    }
    return {GROUP: xr.Dataset(arrays, attrs={"settings": msgspec.json.encode(settings).decode()})}


def stored_content(tree: Any) -> ContentPrior | None:
    if GROUP not in tree:
        return None
    held = msgspec.json.decode(tree[GROUP].attrs["settings"], type=_Settings)
    own = {name: np.asarray(each.values) for name, each in tree[GROUP].data_vars.items()}
    family = FAMILIES[held.family](**held.parameters)
    return ContentPrior(
        Features(held.texts, held.numbers, own["buckets"], own["rarity"], own["limits"]),
        Regression(own["weights"], own["level"]),
        Weighing(family, own["usual"][None], held.slope, own["offsets"], held.half, own["checked"]),
        own["keys"],
        own["held_out"],
    )
