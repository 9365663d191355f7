"""Holding a fit to the tables that a release wrote beside it."""

import pandas as pd
import pytest


def assert_as_written(table, path):
    """Every number and name that the release wrote beside the fit comes back from the fit alone."""
    written = pd.read_parquet(path) if path.is_dir() else pd.read_csv(path, dtype={"label": str})
    for name, column in written.dropna(axis=1, how="all").items():
        if table[name].dtype.kind == "f":
            assert table[name].tolist() == pytest.approx(column.tolist(), rel=1e-4, abs=1e-6, nan_ok=True), (
                name
            )
        else:
            assert table[name].astype(str).tolist() == column.fillna("").astype(str).tolist(), name
