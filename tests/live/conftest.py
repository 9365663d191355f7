import itertools
import time

import pandas as pd
import pytest

import bayescrowd as bc


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Makes a batch of so many tasks, or of a table. The truth of task n is "yes" if n is odd."""
    # Fewer fits make the tests quicker.
    monkeypatch.setattr("bayescrowd.live.batch.STALE", 0.08)
    monkeypatch.setattr("bayescrowd.live.forecasting.GROWTH", 0.5)
    folders = (tmp_path / f"batch{number}" for number in itertools.count())

    def create(tasks=30, **options):
        if isinstance(tasks, int):
            tasks = pd.DataFrame({"task": range(tasks), "text": [f"number {task}" for task in range(tasks)]})
        usual = {"prompt": "Is it odd?", "classes": None if options.get("answers") == "pairs" else "yes,no"}
        return bc.Batch.create(next(folders), tasks, **usual | {"content": "none"} | options)

    return create


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by so many minutes."""
    now = time.time
    ahead = []
    monkeypatch.setattr(time, "time", lambda: now() + 60 * sum(ahead))
    return ahead.append
