"""The parts of a report, and the page that they make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from bayescrowd.words import shorten

MOST_CHARACTERS = 160


@dataclass(frozen=True)
class Text:
    """A paragraph. Words between backticks are set as code."""

    text: str


@dataclass(frozen=True)
class Caution:
    """A paragraph that must not be missed."""

    text: str


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    source: Callable[[], str]
    """Draws the picture and gives it as a data address."""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    headings: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[str, ...], ...]
    total_rows: int


type Block = Text | Caution | Chart | Table


@dataclass(frozen=True)
class Section:
    title: str
    decision: str
    """What to do or believe, in a sentence or two. It opens the page and is printed in the terminal."""
    blocks: Sequence[Block] = ()


def table(
    title: str, frame: pd.DataFrame, columns: Mapping[str, tuple[str, str]], caption: str = "", most: int = 15
) -> Table:
    """The first rows of a frame. `columns` gives each one's heading and format; "" is the format of text."""
    formats = [spec for _, spec in columns.values()]
    rows = frame[list(columns)].head(most).itertuples(index=False)
    return Table(
        title,
        caption,
        headings=tuple(heading for heading, _ in columns.values()),
        numeric=tuple(bool(spec) for spec in formats),
        rows=tuple(tuple(map(_cell, row, formats)) for row in rows),
        total_rows=len(frame),
    )


def _cell(value: Any, spec: str) -> str:
    return "" if pd.isna(value) else shorten(format(value, spec), MOST_CHARACTERS)


def render(title: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayescrowd.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html").render(title=title, sections=sections)
