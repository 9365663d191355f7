"""The parts of a report, and the page that they make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from bayescrowd.messages.words import shorten

MOST_FIGURES = 4
MOST_CHARACTERS = 160
# In characters: what fits across a phone, the text that counts as a short word, and that which may wrap.
PHONE_WIDTH = 40
SHORT = 10
LONG = 30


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

    @property
    def styles(self) -> list[str]:
        """Of each column, for the style sheet: number, word, name or long."""
        first, *rest = (
            "number" if numeric else "word" if width <= SHORT else "name" if width <= LONG else "long"
            for numeric, width in zip(self.numeric, self._widths, strict=True)
        )
        # On a phone, names go above their row, and what a row is about must stay first.
        return ["name" if first == "word" and {"name", "long"} & set(rest) else first, *rest]

    @property
    def stacked_widths(self) -> list[int]:
        """Where a row is too wide for a phone, its names go on a line of their own. These are the others' widths."""
        headings = [max(map(len, heading.split()), default=0) for heading in self.headings]
        widths = [1 + max(pair) for pair in zip(headings, self._widths, strict=True)]
        if sum(widths) <= PHONE_WIDTH:
            return []
        return [
            width for width, style in zip(widths, self.styles, strict=True) if style in ("number", "word")
        ]

    @property
    def _widths(self) -> list[int]:
        return [max((len(row[place]) for row in self.rows), default=0) for place in range(len(self.headings))]


type Block = Text | Caution | Chart | Table


@dataclass(frozen=True)
class Figure:
    """A headline. Read in order, its parts are a phrase: "91%", "of the labels are right", "84% to 96%"."""

    value: str
    label: str
    doubt: str = ""


@dataclass(frozen=True)
class Section:
    """A report opens with the figures, warnings and steps of all its sections, and the terminal says the same."""

    title: str
    decision: str
    """The result, and then the doubt about it, in a sentence or two."""
    blocks: Sequence[Block] = ()
    figures: Sequence[Figure] = ()
    steps: Sequence[str] = ()
    """What to do next: a short order that names its file or command."""
    warnings: Sequence[str] = ()


class Opening(NamedTuple):
    """What a report says first."""

    figures: list[Figure]
    warnings: list[str]
    steps: list[str]

    @staticmethod
    def of(sections: Sequence[Section]) -> "Opening":
        return Opening(
            [figure for part in sections for figure in part.figures][:MOST_FIGURES],
            list(dict.fromkeys(warning for part in sections for warning in part.warnings)),
            list(dict.fromkeys(step for part in sections for step in part.steps)),
        )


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
    environment.filters["type_name"] = lambda block: type(block).__name__
    page = environment.get_template("page.html")
    return page.render(title=title, opening=Opening.of(sections), sections=sections)
