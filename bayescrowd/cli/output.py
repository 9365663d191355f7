"""What every command that fills a folder does last."""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from bayescrowd import progress
from bayescrowd.files import sources

if TYPE_CHECKING:
    from bayescrowd.files.results import Result
    from bayescrowd.report.page import Section


def publish[R: "Result"](
    result: R,
    sections: Callable[[R], Sequence["Section"]],
    title: str,
    out: Path,
    report: bool,
    stale: Sequence[str] = (),
) -> None:
    """Write the result's files, summary.json and report.html, and print the decisions. `stale` files are set aside."""
    from bayescrowd.files.results import write_result
    from bayescrowd.files.storage import FIT_FILE, REMOVE
    from bayescrowd.report.page import render

    parts = cache(partial(sections, result))
    with progress.bar("Writing results"):
        files = {
            **dict.fromkeys(stale),
            # A fit in the folder keeps its own.
            **({} if (out / FIT_FILE).exists() else sources.records()),
            **result.files(),
            "summary.json": {"format": 1, **result.summary()},
            # As a function, it is drawn while the others are written.
            "report.html": (lambda _: render(title, parts())) if report else REMOVE,
        }
        write_result(result, out, files)
    width = min(shutil.get_terminal_size().columns, 100)
    for part in parts():
        print("", part.title, sep="\n")
        print(
            textwrap.fill(
                part.decision, width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
            )
        )
    print(f"\nWrote {out / 'report.html'} and the files beside it." if report else f"\nWrote {out}.")
