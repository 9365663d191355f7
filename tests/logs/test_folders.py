"""Folders as Spark, Arrow and the Hugging Face Hub write them."""

from pathlib import Path

import pandas as pd
import pytest

from bayescrowd.logs import read, read_shards
from bayescrowd.messages.errors import InputError


@pytest.fixture
def folder(samples, tmp_path):
    table = pd.read_csv(samples / "long.csv").replace({"SIM1": "007", "SIM2": "a/b c"})
    table.to_parquet(tmp_path / "votes", partition_cols=["rater"])
    return tmp_path / "votes"


@pytest.mark.parametrize("reader", [read, read_shards])
@pytest.mark.parametrize("spelled", [str, Path.as_uri, lambda path: Path(path.as_uri())])
def test_folders_name_columns_and_drafts_are_no_votes(folder, reader, spelled):
    drafts = folder / "_temporary" / "0" / "rater=late"
    drafts.mkdir(parents=True)
    pd.DataFrame({"item": ["photo01"], "answer": "owl"}).to_parquet(drafts / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    log = reader(spelled(folder))
    assert (list(log.workers), log.classes) == (["007", "SIM3", "SIM4", "a/b c"], ("bird", "cat", "dog"))
    assert str(log).startswith("48 votes")


@pytest.mark.parametrize("reader", [read, read_shards])
@pytest.mark.parametrize(
    ("kind", "name"),
    [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/a")],
)
def test_a_versioned_table_is_refused_by_name(folder, put, reader, kind, name):
    put(f"votes/{name}", {"add": {"path": "part-0.parquet"}})
    with pytest.raises(InputError, match=kind):
        reader(folder)


def test_an_address_may_name_one_file_or_nothing(samples):
    assert len(read((samples / "long.csv").as_uri()).task) == 48
    with pytest.raises(InputError, match="cannot read file:///"):
        read((samples / "absent").as_uri())
