import json
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayescrowd.logs import ChoiceError, read
from bayescrowd.logs.reading.offering import combined


@pytest.fixture
def samples():
    return Path(__file__).parents[2] / "data" / "formats"


@pytest.fixture
def saved(tmp_path):
    """Saves lines as a new file, whose name says nothing of its format."""
    numbers = count()

    def save(*lines):
        path = tmp_path / f"file{next(numbers)}"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return save


@pytest.fixture
def put(tmp_path):
    """Saves a data frame as CSV, a list as JSON Lines or an object as JSON, at a path in a scratch folder."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        else:
            path.write_text("\n".join(map(json.dumps, content if isinstance(content, list) else [content])))
        return path

    return save


@pytest.fixture
def crowd(samples):
    """The samples' votes, as {(task, worker): label}."""
    return pd.read_csv(samples / "long.csv").set_index(["item", "rater"])["answer"].to_dict()


@pytest.fixture
def offered():
    """The readings that a read offers. Each of them must work."""

    def ask(source, **options):
        with pytest.raises(ChoiceError) as raised:
            read(source, **options)
        assert len(raised.value.readings) <= 3
        assert raised.value.preview
        for reading in raised.value.readings:
            read(source, **combined(options, reading))
        return raised.value.readings

    return ask


@pytest.fixture
def votes():
    """A log's votes, as {(task, worker): label}."""
    return lambda log: {
        (log.tasks[task], log.workers[worker]): log.classes[label]
        for task, worker, label in zip(log.task, log.worker, log.label, strict=True)
    }


@pytest.fixture
def gold():
    return lambda log: {log.tasks[task]: log.classes[log.gold[task]] for task in np.flatnonzero(log.has_gold)}


@pytest.fixture
def assert_same():
    """Two logs are equal in everything but their notes."""

    def check(first, second):
        for name in "task", "worker", "label", "gold", "control":
            np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name, strict=True)
        pd.testing.assert_index_equal(first.tasks, second.tasks)
        pd.testing.assert_index_equal(first.workers, second.workers)
        pd.testing.assert_frame_equal(first.details, second.details, check_exact=True)
        pd.testing.assert_frame_equal(first.inputs, second.inputs)
        assert (first.classes, first.currency) == (second.classes, second.currency)

    return check
