"""`bayescrowd serve` in a process of its own, on loopback."""

import json
import subprocess
import sys
import time

import httpx


class Served:
    def __init__(self, folder, *options):
        self.folder = folder
        self.start(*options, "--port", 0)

    def start(self, *options):
        """With no options, it goes on with the batch at the same links."""
        command = [sys.executable, "-m", "bayescrowd", "serve", *map(str, options or [self.folder])]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        for line in self.process.stdout:
            if line.startswith("Ctrl-C"):
                break
        self.links = json.loads((self.folder / "links.json").read_text())

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        self.client = httpx.Client(trust_env=False, timeout=300)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def post(self, call, link="workers", **body):
        return self.client.post(self.links[link] + call, json=body)

    def dashboard(self, **form):
        address = self.links["dashboard"]
        return (
            self.client.post(address, data=form, follow_redirects=True) if form else self.client.get(address)
        )


def eventually(holds, seconds=300):
    """A first run compiles, so the limit is long."""
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.25)
    return found
