"""The server's calls and guards, and what survives a kill."""

import itertools
import random
import threading
import time
from contextlib import suppress

import httpx
import pandas as pd
import pytest

import bayescrowd as bc
from tests.web.servers import Served, eventually


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    (home / "media").mkdir()
    for name in ("media/a.png", "media/b.png", "outside.png"):
        (home / name).write_text(name)
    tasks = pd.DataFrame({"task": range(40), "image": ["a.png", "b.png"] * 20, "text": "x"})
    gold = dict.fromkeys(range(20), "yes")
    bc.Batch.create(home / "batch", tasks, classes="yes,no", prompt="?", media=home / "media", gold=gold)
    with Served(home / "batch", home / "batch") as running:
        yield running


def test_it_listens_on_loopback_and_each_link_has_its_own_secret(served):
    secrets = {name: link.split("/")[-2] for name, link in served.links.items()}
    assert all(link.startswith("http://127.0.0.1:") for link in served.links.values())
    for name, link in served.links.items():
        page = served.client.get(link)
        assert page.status_code == 200
        assert page.headers["referrer-policy"] == "no-referrer"
        for other in secrets.keys() - {name}:
            assert secrets[other] not in page.text
            assert served.client.get(link.replace(secrets[name], secrets[other])).status_code == 404
    assert served.client.get(served.links["workers"] + "labels.csv").status_code == 404


def test_the_two_calls_of_a_page_of_ones_own(served):
    task = served.post("next", worker="ada").json()
    assert (task["state"], task["offer"]) == ("task", None)
    assert served.client.post(served.links["workers"] + "/next", json={"worker": "ada"}).json() == task
    statuses = [
        served.post("answer", assignment=task["assignment"], label=each).status_code
        for each in ("?", "no", "no", "yes")
    ]
    assert statuses == [400, 200, 200, 409]
    assert served.post("answer", assignment="made-up", label="no").status_code == 404


def test_a_known_task_looks_like_any_other(served):
    tasks = [served.post("next", worker=f"one{number}").json() for number in range(40)]
    leases = bc.Batch.open(served.folder).book.history.leases
    assert {leases[task["assignment"]].given.route == "gold" for task in tasks} == {True, False}
    assert len({str(task).replace(task["assignment"], "") for task in tasks}) == 1


@pytest.mark.parametrize(
    "body", [b"", b"[", b'{"worker": null}', b'{"worker": " "}', b'{"worker": "a\\nb"}', b"\xff", b"[" * 9000]
)
def test_a_malformed_call_is_refused_in_words(served, body):
    response = served.client.post(served.links["workers"] + "next", content=body)
    assert response.status_code == 400
    assert response.json()["error"]


def test_large_and_frequent_requests_are_refused_without_harm_to_others(served):
    assert served.post("next", worker="x" * 20_000).status_code == 413
    in_parts = served.client.post(served.links["workers"] + "next", content=iter([b" " * 9000] * 3))
    assert in_parts.status_code == 413
    eventually(lambda: any(served.post("next", worker="hasty").status_code == 429 for _ in range(400)), 20)
    assert served.post("next", worker="calm").status_code == 200


def test_media_stay_inside_their_folder(served):
    address = served.links["workers"] + served.post("next", worker="viewer").json()["inputs"]["image"]
    name = served.client.get(address).text
    assert name in ("media/a.png", "media/b.png")
    assert served.client.get(address[:-1] + "1").status_code == 404
    assert served.client.get(served.links["workers"] + "media/..%2f..%2foutside.png/0").status_code == 404
    path = served.folder.parent / name
    path.unlink()
    path.symlink_to(served.folder.parent / "outside.png")
    assert served.client.get(address).status_code == 404


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_a_kill_loses_and_doubles_no_acknowledged_answer(tmp_path, kills):
    bc.Batch.create(
        tmp_path, pd.DataFrame({"text": [f"n {n}" for n in range(20_000)]}), classes="a,b", prompt="?"
    )
    acknowledged = {}
    over = threading.Event()

    def post(client, call, body):
        while not over.is_set():
            with suppress(httpx.TransportError):
                if (response := client.post(links["workers"] + call, json=body)).is_success:
                    return response.json()
            time.sleep(0.05)
        return {}

    def worker(number):
        with httpx.Client(trust_env=False) as client:
            for turn in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
                task = post(client, "next", {"worker": f"w{number}-{turn // 50}"})
                body = {"assignment": task.get("assignment"), "label": "ab"[turn % 2]}
                if task.get("state") == "task" and post(client, "answer", body):
                    acknowledged[f"w{number}-{turn // 50}", task["inputs"]["text"]] = body["label"]

    with Served(tmp_path, tmp_path) as served:
        links = served.links
        threads = [threading.Thread(target=worker, args=[number]) for number in range(8)]
        for thread in threads:
            thread.start()
        try:
            for kill in range(kills):
                before = len(acknowledged)
                eventually(lambda: len(acknowledged) > before + 20)  # noqa: B023
                time.sleep(random.Random(kill).uniform(0, 0.3))
                served.kill()
                served.start()
                assert served.links == links
        finally:
            over.set()
            for thread in threads:
                thread.join()
    votes = bc.logs.tidy(bc.read(tmp_path)).set_index(["worker", "input.text"])["label"]
    assert acknowledged.items() <= votes.to_dict().items()
    assert len(votes) == bc.Batch.open(tmp_path).book.history.answers <= len(acknowledged) + 8


def test_simulated_workers_finish_a_batch_and_are_marked_everywhere(project, tmp_path):
    options = "--prompt", "Mood?", "--classes", "positive,neutral,negative", "--max-votes", 60, "--simulate"
    with Served(tmp_path, project / "data" / "sample_tasks.csv", *options, "--out", tmp_path) as served:
        eventually(lambda: "the budget is spent" in served.dashboard().text)
        assert all("is simulated" in served.client.get(link).text for link in served.links.values())
    log = bc.read(tmp_path)
    assert len(log.task) == 60
    assert log.workers.str.startswith("simulated-").all()
    assert "is simulated" in log.notes[0]


def test_media_that_have_moved_stop_the_server_until_it_is_told_where_they_are(tmp_path, cli):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "a.png").write_text("the picture")
    tasks = pd.DataFrame({"task": range(5), "image": "a.png"})
    folder = bc.Batch.create(
        tmp_path / "batch", tasks, classes="yes,no", prompt="?", media=tmp_path / "old"
    ).folder
    (tmp_path / "old").rename(tmp_path / "new")
    assert "give their folder as `--media`" in cli("serve", folder, "--port", 0).err
    with Served(folder, folder, "--media", tmp_path / "new") as served:
        address = served.links["workers"] + served.post("next", worker="viewer").json()["inputs"]["image"]
        assert served.client.get(address).text == "the picture"
