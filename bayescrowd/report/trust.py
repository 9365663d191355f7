"""How far the figures can be trusted, and the check that would settle it."""

from typing import Literal

import numpy as np

from bayescrowd.estimates import Estimates
from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.messages.words import counted

type Basis = Literal["gold", "people", "votes"]


def basis_of(found: Estimates) -> Basis:
    if found.checked:
        return "gold"
    return "people" if (found.table["basis"] == "people").any() else "votes"


def briefly(found: Estimates) -> str:
    """For the doubt under a headline."""
    return f"by a check of {counted(found.checked, 'task')}" if found.checked else "not checked by an expert"


def in_full(found: Estimates, basis: Basis | None = None) -> str:
    return {
        "gold": f"This is corrected by {counted(found.checked, 'known answer')}, taken as a random sample.",
        "people": (
            "This is what people would say of all the tasks, with the judges as a guide. It cannot show a mistake "
            "that most people share."
        ),
        "votes": "This rests on the workers' agreement alone, which cannot show a mistake that most of them share.",
    }[basis or basis_of(found)]


def check_steps(found: Estimates, beside: bool = True) -> list[str]:
    """`beside` says whether check.csv is among the results."""
    if found.checked or not found.unknown:
        return []
    table = "`check.csv`" if beside else "the table that `bayescrowd check FIT --out check.csv` writes"
    return [f"Have an expert fill in {table}, and analyse the votes again with it as `--gold`."]


def what_a_check_gives(found: Estimates) -> str:
    if found.unknown <= CHECK_TASKS:
        return "An expert who fills in `check.csv` settles every task."
    margin = found.margin_after_check
    within = (
        f"{margin:.2g}" if "mean" in found.quantities else counted(np.ceil(100 * margin), "percentage point")
    )
    gives = (
        "show how often the votes are right"
        if "win_rate" in found.quantities
        else f"measure {'the mean' if 'mean' in found.quantities else 'the shares'} to within about {within}"
    )
    return f"`check.csv` has {CHECK_TASKS} random tasks. An expert's answers to them would {gives}."
