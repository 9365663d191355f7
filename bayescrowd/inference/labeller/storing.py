"""labeller.nc. Format 1 is format 2 without the groups `panel` and `gold`."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayescrowd.files.storage import Files
from bayescrowd.inference import stored
from bayescrowd.inference.labeller.additive import Labeller
from bayescrowd.inference.labeller.gold import Correction
from bayescrowd.inference.labeller.panel import Panel
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.inference.many.labeller import ManyLabeller, Matrices
from bayescrowd.messages.errors import InputError

FILE = "labeller.nc"
_BY_ANSWER = "row", "label", "truth"


def labeller_files(labeller: Labeller) -> Files:
    import xarray as xr

    if isinstance(labeller, ManyLabeller):
        return {FILE: xr.DataTree(_many_dataset(labeller))}
    groups = _blend_groups("", labeller.people)
    groups["/"] = (
        groups["/"]
        .assign(matrices=(("row", "truth", "label"), labeller.confusion))
        .assign_coords(worker=stored.names(labeller.workers), label=stored.names(labeller.classes))
        .assign_attrs(format=stored.FORMAT, correlation=labeller.correlation)
    )
    if panel := labeller.panel:
        groups["/panel"] = xr.Dataset(
            {"factors": (("label", "truth"), panel.factors), "judge": ("worker", panel.judge)}
        )
        groups |= _blend_groups("/panel/judges", panel.judges, "judges_part")
    if gold := labeller.correction:
        tables = {"summed": (_BY_ANSWER, gold.summed), "averaged": (_BY_ANSWER, gold.averaged)}
        groups["/gold"] = xr.Dataset({"temper": gold.temper, "bias": ("truth", gold.bias), **tables})
        groups["/gold"].attrs["depth"] = gold.depth
    return {FILE: xr.DataTree.from_dict(groups)}


def _many_dataset(labeller: ManyLabeller) -> Any:
    import xarray as xr

    matrices = labeller.matrices
    rows = {"proficiency": ("row", matrices.proficiency), "shares": ("row", labeller.shares)}
    return xr.Dataset(
        rows | {"habit": (("row", "label"), matrices.habit), "prevalence": ("label", labeller.prevalence)},
        {"worker": stored.names(labeller.workers), "label": stored.names(labeller.classes)},
        {"format": stored.FORMAT, "correlation": labeller.correlation, "temper": labeller.temper},
    )


def _blend_groups(path: str, blend: Blend, dimension: str = "part") -> dict[str, Any]:
    import xarray as xr

    names = [part.name for part in blend.parts]
    return {path or "/": xr.Dataset({"weight": (dimension, blend.weights)}, {dimension: names})} | {
        f"{path}/{part.name}": xr.Dataset(
            {"start": ("column", part.start), "evidence": (("row", "label", "column"), part.evidence)},
            attrs={"in_logs": int(part.in_logs)},
        )
        for part in blend.parts
    }


def load_labeller(folder: str | Path) -> Labeller:
    try:
        return _labeller(stored.read_tree(Path(folder, FILE)))
    except KeyError:
        raise InputError(f"{Path(folder, FILE)} is damaged: {stored.CURE}") from None


def _labeller(tree: Any) -> Labeller:
    panel = correction = None
    if "panel" in tree:
        judges = _blend(tree["panel/judges"], "judges_part")
        panel = Panel(judges, tree["panel/judge"].values.astype(bool), tree["panel/factors"].values)
    if "gold" in tree:
        temper, bias, summed, averaged = (
            tree["gold"][name].values for name in ("temper", "bias", "summed", "averaged")
        )
        correction = Correction(temper, bias, summed, averaged, float(tree["gold"].attrs.get("depth", "inf")))
    classes, workers = tuple(tree["label"].values), pd.Index(tree["worker"].values, dtype="str")
    correlation = float(tree.attrs["correlation"])
    if "habit" in tree:
        matrices = Matrices(tree["proficiency"].values, tree["habit"].values)
        rest = {name: tree[name].values for name in ("prevalence", "shares")}
        return ManyLabeller.of(
            classes, workers, matrices, correlation, temper=float(tree.attrs["temper"]), **rest
        )
    return Labeller(classes, workers, _blend(tree), tree["matrices"].values, correlation, panel, correction)


def _blend(group: Any, dimension: str = "part") -> Blend:
    parts = (
        Part(
            name,
            group[name]["start"].values,
            group[name]["evidence"].values,
            bool(group[name].attrs["in_logs"]),
        )
        for name in group[dimension].values
    )
    return Blend(tuple(parts), group["weight"].values)
