"""Several questions that the same workers answered, each fitted by its own kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.results import FIT_FILE, Result
from bayescrowd.files.storage import Files
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.storage import stored
from bayescrowd.workers.verdicts import NOT_TRYING, decided

QUESTIONS = "questions"


@dataclass(frozen=True, eq=False)
class FormFit(Result):
    """The fits of a form's questions.

    Attributes
    ----------
    fits : dict
        Each question's own fit. In a folder they are under `questions/`.
    labels : pandas.DataFrame
        `task`, and for each question `NAME.label` and `NAME.confidence`, or `NAME.score` with `_low` and `_high`.
    workers : pandas.DataFrame
        `worker, votes, skill, flag, kind`, and `NAME.skill` and `NAME.flag` for each question. Her `skill` is the
        mean over her answers. She has a flag that holds on questions with over half of her answers.

    Examples
    --------
    >>> form = bc.fit(bc.read_form("data/sample_form.csv", ["topic", "quality=ratings"]))
    >>> form.workers.columns[:6].tolist()
    ['worker', 'votes', 'skill', 'flag', 'kind', 'topic.skill']
    """

    fits: Mapping[str, Fitted]

    @property
    def questions(self) -> Mapping[str, Fitted]:
        return self.fits

    @cached_property
    def by_votes(self) -> "FormFit":
        """As for one question."""
        own = {name: fit.by_votes for name, fit in self.fits.items()}
        return self if own == dict(self.fits) else FormFit(own)

    @cached_property
    def labels(self) -> pd.DataFrame:
        def main(name: str, table: pd.DataFrame) -> pd.DataFrame:
            columns = (
                ["score", "score_low", "score_high"]
                if table.columns[1] == "score"
                else ["label", "confidence"]
            )
            return table.set_index("task")[columns].add_prefix(f"{name}.")

        return (
            pd.concat([main(name, fit.labels) for name, fit in self.fits.items()], axis=1)
            .rename_axis("task")
            .reset_index()
        )

    def by_question(self, tables: Mapping[str, pd.DataFrame], column: str) -> pd.DataFrame:
        """(worker, question), from a table about workers for each question."""
        return pd.concat({name: table.set_index("worker")[column] for name, table in tables.items()}, axis=1)

    @cached_property
    def workers(self) -> pd.DataFrame:
        tables = {name: fit.workers for name, fit in self.fits.items()}
        votes, skill, flag, kind = (
            self.by_question(tables, column) for column in ("votes", "skill", "flag", "kind")
        )
        total = votes.sum(axis=1)
        columns = {
            "votes": total.astype(int),
            "skill": (votes * skill).sum(axis=1) / total,
            "flag": self._flags(flag),
            "kind": kind.bfill(axis=1).iloc[:, 0],
        }
        columns |= {
            f"{name}.{what}": table[name]
            for name in tables
            for what, table in (("skill", skill), ("flag", flag))
        }
        return pd.DataFrame(columns).rename_axis("worker").reset_index()

    @cached_property
    def _telling(self) -> pd.DataFrame:
        """(worker, question): its share of her answers. A question on which nobody agrees has none, unless all do."""
        votes = self.by_question({name: fit.workers for name, fit in self.fits.items()}, "votes").fillna(0)
        agreeing = votes * [fit.beyond_chance for fit in self.fits.values()]
        counted = agreeing.where(agreeing.sum(axis=1) > 0, votes, axis=0)
        return counted.div(counted.sum(axis=1), axis=0)

    def _mostly(self, marked: pd.DataFrame) -> pd.Series:
        return (self._telling * marked).sum(axis=1) > 0.5

    def _flags(self, flag: pd.DataFrame) -> Any:
        poor = flag.isin(NOT_TRYING)
        worst = pd.DataFrame({name: (self._telling * (flag == name)).sum(axis=1) for name in NOT_TRYING})
        marks = [
            ((flag == "copies").any(axis=1), "copies"),
            (self._mostly(poor), worst.idxmax(axis=1)),
            (self._mostly(flag == "declining"), "declining"),
            ((flag == "alike").any(axis=1), "alike"),
            (self._mostly(flag == "invite") & ~poor.any(axis=1), "invite"),
        ]
        return np.select([mark for mark, _ in marks], [name for _, name in marks], "")

    @property
    def decisions(self) -> Any:
        """(worker,): as in the roster. She is blocked if that holds on questions with over half of her answers."""
        tables = {name: fit.workers.assign(decision=fit.decisions) for name, fit in self.fits.items()}
        blocked = self._mostly(self.by_question(tables, "decision") == "block")
        return decided(self.workers["flag"].to_numpy(), blocked.to_numpy())

    @property
    def folders(self) -> dict[str, str]:
        return folders_of(list(self.fits))

    def summary(self) -> dict[str, Any]:
        return {
            "workers": len(self.workers),
            QUESTIONS: {name: fit.summary() for name, fit in self.fits.items()},
        }

    def within(self, results: Mapping[str, Result]) -> Files:
        """The files of a result for each question, in its folder."""
        return {
            f"{self.folders[name]}/{file}": content
            for name, each in results.items()
            for file, content in each.files().items()
        }

    def files(self) -> Files:
        described = {"format": stored.FORMAT, QUESTIONS: list(self.fits)}
        return {
            "labels.csv": self.labels,
            "workers.csv": self.workers,
            **self.within(self.fits),
            FIT_FILE: described,
        }


def folders_of(questions: list[str]) -> dict[str, str]:
    """A question's name is the user's text, so only its letters and digits go into a path, after its number."""
    return {
        name: f"{QUESTIONS}/{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}".rstrip("-")
        for number, name in enumerate(questions, 1)
    }
