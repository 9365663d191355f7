"""Take the manual's screenshots again: python docs/screenshots.py. It needs chromium on the PATH."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent
ANALYZE = "analyze data/sample_batch.csv --budget 20 --error-cost 2 --value-high 0.15 --bonus-cost 0.05"
SERVE = (
    'serve data/sample_tasks.csv --prompt "How was the visit?" --classes positive,neutral,negative '
    "--budget 40 --vote-cost 0.05 --port 0"
)


def command(arguments, out):
    return [sys.executable, "-m", "bayescrowd", *shlex.split(arguments), "--out", out]


@contextmanager
def served(arguments, out, until):
    """The batch's links, once it has printed a line that starts with `until`."""
    with subprocess.Popen(command(arguments, out), cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if line.startswith(until))
            yield json.loads((out / "links.json").read_text())
        finally:
            server.terminate()


def shoot(page, name, height):
    page.set_viewport_size({"width": 1000, "height": height})
    page.screenshot(path=ROOT / "docs" / "images" / name)


def main(page, scratch):
    subprocess.run(command(ANALYZE, scratch / "analysis"), cwd=ROOT, check=True)
    page.goto((scratch / "analysis" / "report.html").as_uri())
    shoot(page, "report.png", 760)
    with served(SERVE, scratch / "real", "Ctrl-C") as links:
        page.goto(links["workers"] + "?worker=ann")
        page.get_by_role("button", name="Start").click()
        page.get_by_role("button", name="positive").wait_for()
        shoot(page, "task.png", 360)
    with served(f"{SERVE} --simulate", scratch / "simulated", "Done") as links:
        page.goto(links["dashboard"])
        shoot(page, "dashboard.png", 760)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(browser.new_page(), Path(scratch))
