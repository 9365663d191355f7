"""A log inside a result folder, exactly as it was read."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.documents import read_document
from bayescrowd.files.records import check_unchanged
from bayescrowd.files.storage import Files
from bayescrowd.logs.migration import stored_count
from bayescrowd.logs.reading.reading import READING_FILE, reading_files, saved_in
from bayescrowd.logs.votelog import CLASSES, KINDS, RATINGS, VoteLog
from bayescrowd.messages.errors import InputError

FILES = "log/votes.parquet", "log/tasks.parquet", "log/log.json", READING_FILE
_CODES = ["task", "worker", "label"]
# Input columns have the user's names, so a prefix keeps them apart from ours.
_INPUT = "input."
_CONTENT = "content."
_PARSED_AS = {"i": pa.int64(), "u": pa.uint64(), "f": pa.float64(), "b": pa.bool_()}


class _Stored(msgspec.Struct):
    classes: tuple[str, ...] | str
    workers: list[str]
    currency: str | None
    notes: tuple[str, ...]
    answers: str = CLASSES
    judge: list[bool] = []
    family: list[int] = []
    source: list[int] = []
    types: dict[str, str] = {}
    rejected_votes: int | None = None
    repeated_votes: int | None = None


def files(log: VoteLog) -> Files:
    """The files that hold the log, for `storage.write_folder`."""
    votes = {name: getattr(log, name) for name in _CODES} | dict(log.details.items())
    tasks = {"task": log.tasks, "gold": log.gold, "control": log.control}
    tasks["sampling_weight"] = log.sampling_weight
    tasks |= dict(log.inputs.add_prefix(_INPUT).items())
    tasks |= dict(log.content.add_prefix(_CONTENT).items())
    return {
        **reading_files(log.reading),
        "log/votes.parquet": pd.DataFrame(votes, copy=False),
        "log/tasks.parquet": pd.DataFrame(tasks, copy=False),
        "log/log.json": {
            # A release that knows only classes must refuse the other kinds, and not take them for classes.
            **({"format": 1} if log.answers == CLASSES else {"format": 2, "answers": log.answers}),
            # Free numbers can be as many as the votes, and one text is far quicker to write than such a list.
            "classes": " ".join(log.classes) if log.answers == RATINGS else list(log.classes),
            "workers": log.workers.tolist(),
            "currency": log.currency,
            "notes": list(log.notes),
            "rejected_votes": log.rejected_votes,
            "repeated_votes": log.repeated_votes,
        }
        | {name: getattr(log, name).tolist() for name in ("judge", "family", "source") if log.judge.any()}
        | ({"types": types} if (types := _types(log)) else {}),
    }


def _names(log: VoteLog) -> dict[str, Any]:
    return {"task": log.tasks, "worker": log.workers, "label": log.classes}


def _types(log: VoteLog) -> dict[str, str]:
    """By role, the type that a data frame gave its names, if they are all numbers or all booleans."""
    found = {role: log.typed(role, _names(log)[role]).dtype for role in log.originals}
    return {role: dtype.name for role, dtype in found.items() if dtype.kind in _PARSED_AS}


def originals_of(names: pd.Index, dtype: str) -> pd.Series:
    values = pa.array(names).cast(_PARSED_AS[pd.api.types.pandas_dtype(dtype).kind])
    return pd.Series(np.asarray(values), names).astype(dtype)


def load(folder: str | Path) -> VoteLog:
    """The log that `files` put in a folder."""
    home = Path(folder, "log")
    held = read_document(home / "log.json", "a stored log", _Stored, version=2)
    try:
        votes = pd.read_parquet(home / "votes.parquet")
        tasks = pd.read_parquet(home / "tasks.parquet")
        log = VoteLog(
            task=votes["task"].to_numpy(copy=True),
            worker=votes["worker"].to_numpy(copy=True),
            label=votes["label"].to_numpy(copy=True),
            tasks=pd.Index(tasks["task"]).rename(None),
            workers=pd.Index(held.workers, dtype="str"),
            classes=tuple(held.classes.split()) if isinstance(held.classes, str) else held.classes,
            gold=tasks["gold"].to_numpy(copy=True),
            control=tasks["control"].to_numpy(copy=True),
            details=_or_empty(votes.drop(columns=_CODES)),
            inputs=_prefixed(tasks, _INPUT),
            content=_prefixed(tasks, _CONTENT),
            answers=KINDS[KINDS.index(held.answers)],
            currency=held.currency,
            notes=held.notes,
            judge=np.array(held.judge, bool),
            family=np.array(held.family, np.int32),
            source=np.array(held.source, np.int32),
            sampling_weight=np.array(tasks.get("sampling_weight", []), float),
            rejected_votes=stored_count("rejected_votes", held.rejected_votes, held.notes),
            repeated_votes=stored_count("repeated_votes", held.repeated_votes, held.notes),
        )
        _check_codes(log)
        originals = {
            role: originals_of(pd.Index(_names(log)[role]), dtype) for role, dtype in held.types.items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"the log stored in {home} is damaged ({error}): fit the votes again") from None
    for name in ("log.json", "votes.parquet", "tasks.parquet"):
        check_unchanged(home / name, "fit the votes again")
    return replace(log, originals=originals, reading=saved_in(folder))


def _check_codes(log: VoteLog) -> None:
    """The kernels index with these codes unchecked, and a lost name would give each later worker another's pay."""
    for role, known in _names(log).items():
        codes = getattr(log, role)
        if not ((codes >= 0) & (codes < len(known))).all() or pd.Index(known).has_duplicates:
            raise ValueError(f"its {role}s do not match its votes")
    if (log.gold >= len(log.classes)).any():
        raise ValueError("its labels do not match its gold")


def _prefixed(tasks: pd.DataFrame, prefix: str) -> pd.DataFrame:
    own = tasks.loc[:, tasks.columns.str.startswith(prefix)]
    return _or_empty(own.rename(columns=lambda name: name.removeprefix(prefix)))


def _or_empty(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if len(frame.columns) else pd.DataFrame()
