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
    """Write the result's files, summary.json and report.html, and print its opening. `stale` files are set aside."""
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
    _print_opening(parts())
    print(f"\nWrote {out / 'report.html'} and the files beside it." if report else f"\nWrote {out}.")


def _print_opening(sections: Sequence["Section"]) -> None:
    from bayescrowd.report.page import Opening

    figures, warnings, steps = Opening.of(sections)
    print()
    for figure in figures:
        _say(f"{figure.value} {figure.label}{f' ({figure.doubt})' * bool(figure.doubt)}.")
    for part in () if figures else sections:
        _say(f"{part.title}: {part.decision}")
    for warning in warnings:
        _say(f"Warning: {warning}")
    if steps:
        print("\nWhat to do next, in the folder of results:")
    for number, step in enumerate(steps, 1):
        _say(f"{number}. {step}")


def _say(words: str) -> None:
    width = shutil.get_terminal_size((120, 24)).columns
    print(
        textwrap.fill(words, width, subsequent_indent="   ", break_on_hyphens=False, break_long_words=False)
    )
