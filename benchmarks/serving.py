"""The server under load from simulated workers who think for two seconds, beside Potato.

python -m benchmarks.serving [--tasks 100000] [--workers 600] [--seconds 60] [--potato PATH]

PATH is the `potato` command of an environment with potato-annotation. Processor time and memory are those of each
server with all its processes, refits included. A wait lasts from sending an answer to having the next task.
"""

import argparse
import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil

from benchmarks.printing import show

CLASSES = "positive", "negative"
THINKING = 2.0
WARM_UP = 10
POTATO = """
annotation_task_name: S
task_dir: .
output_annotation_dir: out
data_files: [tasks.csv]
item_properties: {id_key: id, text_key: text}
annotation_schemes: [{annotation_type: radio, name: s, description: Q, labels: [positive, negative]}]
login: {type: url_direct, url_argument: PROLIFIC_PID}
require_password: false
max_annotations_per_user: -1
assignment_strategy: psychometric
psychometrics: {enabled: true}
num_annotators_per_item: 5
"""


def write_tasks(folder, count):
    """A task's truth is whether its id is odd, and its words hint at that."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(5000)], object)
    chosen = rng.zipf(1.3, (count, 16)) % len(words)
    chosen[:, 0] = np.where(rng.random(count) < 0.5, 100 + np.arange(count) % 2, chosen[:, 0])
    texts = [f"{task} {' '.join(row)}" for task, row in enumerate(words[chosen])]
    pd.DataFrame({"id": range(count), "text": texts}).to_csv(folder / "tasks.csv", index=False)


class Connection:
    """Just enough HTTP, so that the workers take little of the processor that the server needs."""

    def __init__(self, port):
        self.port = port
        self.streams = None
        self.cookie = ""

    async def send(self, method, path, body=None, headers=""):
        """A server that is overloaded drops connections, and a worker then tries again."""
        while True:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                return await self._send(method, path, body, headers)
            self.streams = None
            await asyncio.sleep(1)

    async def _send(self, method, path, body, headers):
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        data = b"" if body is None else json.dumps(body).encode()
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
        head += "Content-Type: application/json\r\n" * bool(data)
        writer.write(f"{head}{self.cookie}{headers}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        reply = await reader.readexactly(int(re.search(r"(?i)content-length: (\d+)", head)[1]))
        if cookie := re.search(r"(?i)set-cookie: ([^;\r]+)", head):
            self.cookie = f"Cookie: {cookie[1]}\r\n"
        if "connection: close" in head.lower():
            writer.close()
            self.streams = None
        if onward := re.search(r"(?i)\nlocation: (/\S*)", head):
            return await self.send("GET", onward[1])
        return reply.decode()


class Ours:
    def __init__(self, folder, port):
        options = (
            "--prompt",
            "Mood?",
            "--classes",
            ",".join(CLASSES),
            "--max-votes",
            "1000000",
            "--port",
            str(port),
        )
        self.command = [sys.executable, "-m", "bayescrowd", "serve", "tasks.csv", *options, "--out", "batch"]
        self.folder = folder

    def is_ready(self):
        return (self.folder / "batch" / "links.json").exists()

    async def first(self, connection, name):
        self.path = urlsplit(json.loads((self.folder / "batch" / "links.json").read_text())["workers"]).path
        return await self._next(connection, name)

    async def _next(self, connection, name):
        while "assignment" not in (
            task := json.loads(await connection.send("POST", f"{self.path}next", {"worker": name}))
        ):
            if task.get("state") == "done":
                raise EOFError
            await asyncio.sleep(0.5)
        return int(task["inputs"]["text"].split()[0]), task["assignment"]

    async def answer(self, connection, name, key, label):
        assert "saved" in await connection.send(
            "POST", f"{self.path}answer", {"assignment": key, "label": label}
        )
        return await self._next(connection, name)


class Potato:
    def __init__(self, folder, port, program):
        (folder / "config.yaml").write_text(POTATO)
        self.command = [program, "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
        self.port = port

    def is_ready(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    async def first(self, connection, name):
        await connection.send("GET", f"/?PROLIFIC_PID={name}")
        return await self._next(connection)

    async def _next(self, connection):
        field = re.search(r'<input[^>]*id="instance_id"[^>]*>', await connection.send("GET", "/annotate"))
        if not field:
            raise EOFError
        key = re.search(r'value="(\d+)"', field[0])[1]
        return int(key), key

    async def answer(self, connection, name, key, label):
        await connection.send(
            "POST", "/updateinstance", {"instance_id": key, "annotations": {f"s:{label}": label}}
        )
        await connection.send(
            "POST", "/annotate", {"action": "next_instance", "instance_id": key}, "X-Potato-Navigation: 1\r\n"
        )
        return await self._next(connection)


async def worker(server, port, number, waits):
    rng = np.random.default_rng(number)
    right = rng.uniform(0.65, 0.95)
    connection = Connection(port)
    await asyncio.sleep(rng.uniform(0, WARM_UP / 2))
    with suppress(EOFError):
        task, key = await server.first(connection, f"w{number}")
        while True:
            await asyncio.sleep(rng.uniform(0.5, 1.5) * THINKING)
            start = time.perf_counter()
            task, key = await server.answer(
                connection, f"w{number}", key, CLASSES[(task + (rng.random() > right)) % 2]
            )
            waits.append(time.perf_counter() - start)


def family(process):
    return [process, *process.children(recursive=True)]


async def load(server, process, port, workers, seconds):
    waits = []
    running = [asyncio.create_task(worker(server, port, number, waits)) for number in range(workers)]
    await asyncio.sleep(WARM_UP)
    waits.clear()
    before = sum(sum(each.cpu_times()[:2]) for each in family(process))
    memory = 0
    for _ in range(seconds):
        await asyncio.sleep(1)
        memory = max(memory, sum(each.memory_info().rss for each in family(process)))
    used = sum(sum(each.cpu_times()[:2]) for each in family(process)) - before
    for each in running:
        each.result() if each.done() else each.cancel()
    median, slowest = np.quantile(waits or [np.nan], [0.5, 0.99])
    return {
        "Answers a second": len(waits) / seconds,
        "Median wait, s": median,
        "99th percentile, s": slowest,
        "Processor ms an answer": 1000 * used / len(waits) if waits else np.nan,
        "Most memory, GB": memory / 1e9,
    }


@contextmanager
def started(server, folder):
    process = psutil.Popen(server.command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not server.is_ready():
            assert process.poll() is None, f"{server.command} failed"
            time.sleep(0.1)
        yield process
    finally:
        for each in family(process):
            each.kill()


def measured(make, given):
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as name,
        socket.create_server(("127.0.0.1", 0)) as free,
    ):
        folder = Path(name)
        port = free.getsockname()[1]
        free.close()
        write_tasks(folder, given.tasks)
        server = make(folder, port)
        start = time.perf_counter()
        with started(server, folder) as process:
            found = {"Start, s": time.perf_counter() - start}
            return found | asyncio.run(load(server, process, port, given.workers, given.seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=600)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--potato")
    given = parser.parse_args()
    servers = {"bayescrowd": Ours} | (
        {"Potato": lambda *place: Potato(*place, given.potato)} if given.potato else {}
    )
    results = pd.DataFrame({name: measured(make, given) for name, make in servers.items()})
    show(f"{given.tasks:,} tasks and {given.workers:,} workers", results)


if __name__ == "__main__":
    main()
