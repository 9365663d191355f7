"""Fetching public logs, from a server on this machine."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import bayescrowd as bc
from bayescrowd.logs.catalogue import ADDRESS, CATALOGUE, PublicLog


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def server(served, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def where(server, tmp_path):
    return {"mirror": f"http://127.0.0.1:{server.server_port}", "cache": tmp_path / "cache"}


@pytest.fixture
def pets(served, samples, monkeypatch):
    """A simulated log, served and listed as if it were public."""
    (served / "pets").mkdir()
    pairs = {"long.csv": "label.csv", "gold.csv": "truth.csv"}
    copies = [shutil.copy(samples / source, served / "pets" / name) for source, name in pairs.items()]
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in copies]
    monkeypatch.setitem(CATALOGUE, "pets", PublicLog("a simulation", (48, 4, 12, 3, 3), "pets", *hashes))
    return served / "pets"


def test_a_log_is_fetched_once_and_keeps_its_truth_apart(pets, where):
    found = bc.datasets.get("pets", **where)
    assert (len(found.read().task), found.read().has_gold.sum(), found.read(gold=True).has_gold.sum()) == (
        48,
        0,
        3,
    )
    shutil.rmtree(pets)
    assert bc.datasets.get("pets", **where) == found


def test_a_changed_download_is_not_kept_and_a_changed_cache_is_mended(pets, where):
    found = bc.datasets.get("pets", **where)
    found.votes.write_text("changed")
    assert bc.datasets.get("pets", **where).votes.read_bytes() == (pets / "label.csv").read_bytes()
    shutil.rmtree(where["cache"])
    (pets / "label.csv").write_text("changed")
    with pytest.raises(bc.InputError, match="SHA-256 differs"):
        bc.datasets.get("pets", **where)
    assert not found.votes.exists()


def test_failures_name_their_cause(server, where):
    with pytest.raises(bc.InputError, match="no data set 'cats', only bluebirds"):
        bc.datasets.get("cats", **where)
    with pytest.raises(bc.InputError, match="answered 404"):
        bc.datasets.get("rte", **where)
    server.RequestHandlerClass = lambda *_: None
    with pytest.raises(bc.InputError, match="check the connection"):
        bc.datasets.get("rte", **where)


def test_the_commands_list_copy_and_credit(cli, pets, where, tmp_path):
    assert "Snow et al. 2008" in cli("datasets", "list").out
    result = cli(
        "datasets",
        "get",
        "pets",
        "--out",
        tmp_path / "out",
        *(f"--{name}={at}" for name, at in where.items()),
    )
    assert "Collected by a simulation" in result.out
    assert (tmp_path / "out" / "label.csv").read_bytes() == (pets / "label.csv").read_bytes()
    assert "a simulation" in (tmp_path / "out" / "CREDIT.txt").read_text()


def test_the_catalogue_matches_the_published_logs(real_data, served, where):
    sources = (real_data / "votes" / "sources.csv").read_text()
    for name, entry in CATALOGUE.items():
        (served / name).symlink_to(real_data / "votes" / name)
        log = bc.datasets.get(name, **where).read(gold=True)
        assert entry.counts == (
            *map(len, (log.task, log.workers, log.tasks, log.classes)),
            log.has_gold.sum(),
        )
        assert f"{entry.label_sha256},{ADDRESS}/{entry.path}/label.csv" in sources
        assert f"{entry.truth_sha256},{ADDRESS}/{entry.path}/truth.csv" in sources
