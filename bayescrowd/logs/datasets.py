"""Public logs that paid crowds labelled, fetched once and checked by hash."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import platformdirs

from bayescrowd import progress
from bayescrowd.files.storage import Files
from bayescrowd.logs.catalogue import ADDRESS, CATALOGUE, COLLECTION
from bayescrowd.logs.reading.reader import read
from bayescrowd.logs.votelog import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option


@dataclass(frozen=True)
class Dataset:
    """A public log on this machine.

    Attributes
    ----------
    name : str
    votes, truth : Path
        Its label.csv and truth.csv.
    credit : str
        Who collected and published it.

    Examples
    --------
    >>> found = Dataset("simulated", Path("data/formats/long.csv"), Path("data/formats/gold.csv"), "")
    >>> found.read()
    48 votes by 4 workers on 12 tasks, in 3 classes
    """

    name: str
    votes: Path
    truth: Path
    credit: str

    def read(self, *, gold: bool = False) -> VoteLog:
        """The log. Its truth stays out unless asked for, so that a fit can be scored against it.

        Parameters
        ----------
        gold : bool
            Whether to take the truth as gold.

        Returns
        -------
        VoteLog

        Examples
        --------
        >>> found = Dataset("simulated", Path("data/formats/long.csv"), Path("data/formats/gold.csv"), "")
        >>> int(found.read(gold=True).has_gold.sum())
        3
        """
        return read(self.votes, gold=self.truth if gold else None)

    def files(self) -> Files:
        """The two files and their credit, to write to a folder."""
        texts = {path.name: path.read_bytes().decode() for path in (self.votes, self.truth)}
        return texts | {"CREDIT.txt": self.credit + "\n"}


def list() -> pd.DataFrame:
    """The logs that `get` can fetch, one to a row.

    Returns
    -------
    pandas.DataFrame
        `name`; the counts `votes`, `workers`, `tasks`, `classes` and `gold`; and `collected_by`.

    Examples
    --------
    >>> len(bc.datasets.list())
    12
    """
    rows = [(name, *entry.counts, entry.collected_by) for name, entry in CATALOGUE.items()]
    return pd.DataFrame(
        rows, columns=["name", "votes", "workers", "tasks", "classes", "gold", "collected_by"]
    )


def get(name: str, *, cache: str | Path | None = None, mirror: str | None = None) -> Dataset:
    """Fetch a log, unless the cache has it.

    Parameters
    ----------
    name : str
        A name from `list`.
    cache : path, optional
        The folder that keeps downloads; by default in your user cache.
    mirror : str, optional
        An address to fetch from in place of GitHub. It serves NAME/label.csv and NAME/truth.csv.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> bc.datasets.get("rte").read()  # doctest: +SKIP
    8,000 votes by 164 workers on 800 tasks, in 2 classes
    """
    name = name.strip().lower()
    if name not in CATALOGUE:
        raise InputError(f"there is no data set {name!r}, only {', '.join(CATALOGUE)}")
    entry = CATALOGUE[name]
    address = f"{mirror.rstrip('/')}/{name}" if mirror else f"{ADDRESS}/{entry.path}"
    folder = Path(cache or platformdirs.user_cache_path("bayescrowd") / "datasets", name)
    with progress.bar(f"Fetching {name}"):
        votes = _fetched(address, folder / "label.csv", entry.label_sha256)
        truth = _fetched(address, folder / "truth.csv", entry.truth_sha256)
    credit = (
        f"Labelled by paid crowd workers. Collected by {entry.collected_by}; as published by {COLLECTION}."
    )
    return Dataset(name, votes, truth, credit)


def _fetched(address: str, path: Path, sha256: str) -> Path:
    import pooch

    url = f"{address}/{path.name}"
    if not url.startswith(("http://", "https://")):
        raise InputError(f"a mirror's address must start with http:// or https://, unlike {url}")
    # Pooch would print each step on standard error, through the progress bar.
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent))
    except OSError as error:
        raise InputError(f"cannot fetch {url}: {_cause(error)}") from None
    except ValueError:
        raise InputError(
            f"{url} is not the published file: its SHA-256 differs, so it was not kept"
        ) from None


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"check the connection, or name a copy with {option('mirror')}"
