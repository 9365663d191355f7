import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd import jobs
from bayescrowd.numerics.cores import cores
from tests.crowds import coin, frame, simulate


def test_results_keep_their_order_and_jobs_may_start_jobs():
    with bc.jobs.threads(1):
        assert bc.jobs.run(lambda n: bc.jobs.run(abs, range(-n, 0), "inner"), [2, 1], "outer") == [
            [2, 1],
            [1],
        ]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(
        **options, worker_dashboard_address="127.0.0.1:0", silence_logs="CRITICAL"
    ) as running:
        yield running


class Killing(Executor):
    """Kills one worker's process as soon as it is in the middle of a job."""

    def __init__(self, client):
        self.client, self.inner, self.killed = client, client.get_executor(pure=False), None
        self.pids = client.run(os.getpid)
        self.watcher = threading.Thread(target=self.watch, daemon=True)
        self.watcher.start()

    def submit(self, function, *arguments):
        return self.inner.submit(function, *arguments)

    def watch(self):
        deadline = time.monotonic() + 120
        while self.killed is None and time.monotonic() < deadline:
            for address, running in self.client.processing().items():
                if running and self.killed is None:
                    self.killed = self.pids[address]
                    os.kill(self.killed, signal.SIGKILL)
            time.sleep(0.01)


def test_a_cluster_gives_the_result_of_one_machine_even_if_a_worker_dies(cluster):
    log = simulate([coin(0.8)] * 10, 200, 5).log
    expected = bc.fit(log)
    with pytest.importorskip("distributed").Client(cluster, set_as_default=False) as client:
        executor = Killing(client)
        with bc.jobs.using(executor):
            found = bc.fit(log)
        assert executor.killed
    pd.testing.assert_frame_equal(found.workers, expected.workers, check_exact=True)
    pd.testing.assert_frame_equal(found.labels, expected.labels, check_exact=True)


@pytest.mark.slow
def test_the_scheduler_option_changes_no_file(cluster, cli, project, tmp_path):
    command = ["analyze", project / "data" / "sample_batch.csv", "--budget", 5, "--no-report"]
    command += ["--value-high", 0.15, "--bonus-cost", 0.05, "--session", 5]
    assert cli(*command, "--threads", 1, "--out", tmp_path / "here").status == 0
    assert cli(*command, "--scheduler", cluster.scheduler_address, "--out", tmp_path / "there").status == 0
    for name in (
        "labels.csv",
        "workers.csv",
        "payouts.csv",
        "processes.csv",
        "bonus/policies.csv",
        "summary.json",
    ):
        assert (tmp_path / "here" / name).read_text() == (tmp_path / "there" / name).read_text()


def heed_ctrl_c():
    """A shell's background job ignores the signal, and its children would too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_leaves_earlier_results_whole(tmp_path):
    frame(simulate([coin(0.8)] * 50, 5000, 5).log).to_csv(tmp_path / "votes.csv", index=False)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "labels.csv").write_text("earlier")
    command = [
        sys.executable,
        "-m",
        "bayescrowd",
        "fit",
        "votes.csv",
        "--engine",
        "gibbs",
        "--draws",
        "25000",
    ]
    with subprocess.Popen(
        [*command, "--out", "out"], cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        next(line for line in process.stderr if "labeller" in line)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "stopped"
    assert process.returncode == 130
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"labels.csv": "earlier"}


def test_threads_keep_to_the_cores_that_a_container_allows(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(jobs, "cores", cores.__wrapped__)

    def thread(_):
        time.sleep(0.01)
        return threading.get_ident()

    assert len(set(jobs.run(thread, range(4), "Waiting"))) == 1
