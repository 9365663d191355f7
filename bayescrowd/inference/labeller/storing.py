"""labeller.nc."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from bayescrowd.files.storage import Files
from bayescrowd.inference.content.storing import content_groups, stored_content
from bayescrowd.inference.labeller.blend import Recipe
from bayescrowd.inference.labeller.evidence import Evidence
from bayescrowd.inference.labeller.gold import Correction
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.inference.labeller.panel import Panel
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.inference.labeller.upgrading import OLD_LABELLERS, upgraded
from bayescrowd.inference.storage import stored
from bayescrowd.messages.errors import InputError
from bayescrowd.models import ContentModel, GoldModel, stored_model

FILE = "labeller.nc"


class _StoredLearner(msgspec.Struct):
    model: str
    priors: dict[str, Any]
    alone: bool
    matrices: bool
    gold_model: GoldModel
    recipe: Recipe
    content_model: ContentModel = ContentModel()


def labeller_files(labeller: Labeller) -> Files:
    import xarray as xr

    learner = labeller.learner
    settings: dict[str, Any] = vars(learner) | {"model": learner.model.name, "priors": asdict(learner.model)}
    attributes = {
        "format": stored.FORMAT,
        "correlation": labeller.correlation,
        "learner": msgspec.json.encode(_StoredLearner(**settings), enc_hook=float).decode(),
    }
    names = {"worker": stored.names(labeller.workers), "label": stored.names(labeller.classes)}
    root = xr.Dataset({"class_shares": ("label", labeller.class_shares)}, names, attributes)
    groups = {"/": root, **_blend_groups("people", labeller.people), **content_groups(labeller.content)}
    if panel := labeller.panel:
        groups["panel"] = xr.Dataset(
            {"factors": (("label", "truth"), panel.factors), "judge": ("worker", panel.judge)}
        )
        groups |= _blend_groups("panel/judges", panel.judges)
    if gold := labeller.correction:
        numbers = {"temper": float(gold.temper), "depth": gold.depth, "floor": gold.floor}
        groups["gold"] = xr.Dataset({"bias": ("truth", gold.bias)}, attrs=numbers)
        groups |= {"gold/summed": _dataset(gold.summed), "gold/averaged": _dataset(gold.averaged)}
    return {FILE: xr.DataTree.from_dict(groups)}


def _blend_groups(path: str, blend: Blend) -> dict[str, Any]:
    import xarray as xr

    weights = {"weight": ("part", blend.weights), "first_weight": ("part", blend.first_weights)}
    groups = {path: xr.Dataset(weights), f"{path}/votes": _dataset(blend.votes)}
    for number, part in enumerate(blend.parts):
        group = _dataset(part.evidence).assign(start=("column", part.start))
        groups[f"{path}/{number}"] = group.assign_attrs(name=part.name, in_logs=int(part.in_logs))
    return groups


def _dataset(evidence: Evidence) -> Any:
    import xarray as xr

    arrays = {
        name: (("row", f"{name}_label", f"{name}_column"), values)
        for name, values in (("every", evidence.every), ("named", evidence.named))
        if values is not None
    }
    return xr.Dataset(arrays, attrs={"width": evidence.width})


def load_labeller(folder: str | Path) -> Labeller:
    path = Path(folder, FILE)
    tree = stored.read_tree(path)
    try:
        return _labeller(tree) if tree.attrs["format"] > OLD_LABELLERS else upgraded(tree)
    except (KeyError, ValueError):
        raise InputError(f"{path} is damaged: {stored.CURE}") from None


def _labeller(tree: Any) -> Labeller:
    classes = tuple(tree["label"].values)
    workers = pd.Index(tree["worker"].values, dtype="str")
    panel = None
    if "panel" in tree:
        judges = _blend(tree["panel/judges"], len(classes))
        panel = Panel(judges, tree["panel/judge"].values, tree["panel/factors"].values)
    correction = None
    if "gold" in tree:
        gold = tree["gold"]
        tables = _evidence(gold["summed"]), _evidence(gold["averaged"])
        numbers: dict[str, Any] = {name: float(gold.attrs[name]) for name in ("temper", "depth", "floor")}
        correction = Correction(gold["bias"].values, *tables, len(workers), **numbers)
    held = msgspec.json.decode(tree.attrs["learner"], type=_StoredLearner)
    model = stored_model(held.model, held.priors)
    learner = Learner(model, held.alone, held.matrices, held.gold_model, held.recipe, held.content_model)
    people = _blend(tree["people"], len(classes))
    correlation = float(tree.attrs["correlation"])
    shares = tree["class_shares"].values
    return Labeller(
        classes, workers, learner, people, shares, correlation, panel, correction, stored_content(tree)
    )


def _blend(group: Any, classes: int) -> Blend:
    own = (group[str(number)] for number in range(group.sizes["part"]))
    parts = tuple(
        Part(each.attrs["name"], classes, each["start"].values, _evidence(each), bool(each.attrs["in_logs"]))
        for each in own
    )
    return Blend(parts, group["weight"].values, group["first_weight"].values, _evidence(group["votes"]))


def _evidence(group: Any) -> Evidence:
    arrays = {name: np.asarray(group[name].values) for name in ("every", "named") if name in group}
    return Evidence(int(group.attrs["width"]), **arrays)
