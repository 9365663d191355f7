"""One look for every chart."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bayescrowd.messages.words import shorten
from bayescrowd.report.page import Chart

# These stay apart for colour-blind readers.
BLUE = "#1f6fb2"
ORANGE = "#e08a00"
GREEN = "#1b9e77"
RED = "#c8442b"
PURPLE = "#8659b5"
GREY = "#8a929b"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, GREY)

# In inches of 72 points: as many as a phone has pixels, so that it shows the text at full size.
WIDTH = 5.0
SMALL = 10.5

_STYLE: dict[Any, Any] = {
    "font.size": 11.5,
    "axes.titlesize": 11.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "bayescrowd",
}


def chart(title: str, caption: str, draw: Callable[[Any], None], height: float = 3.2) -> Chart:
    """A chart that `draw` puts on a matplotlib figure, `height` inches high, if the page is rendered."""
    return Chart(title, caption, partial(_picture, draw, height))


def _picture(draw: Callable[[Any], None], height: float) -> str:
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine
    from matplotlib.rcsetup import cycler

    picture = io.BytesIO()
    style: Any = _STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH, height), dpi=72, layout="constrained")
        FigureCanvasSVG(figure)
        draw(figure)
        # Left to `savefig`, the layout would cost a whole drawing of its own.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def legend(figure: Any, *entries: Any, **options: Any) -> None:
    """Above the chart, in two columns."""
    figure.legend(
        *entries, loc="outside upper center", ncols=2, handletextpad=0.4, columnspacing=1, **options
    )


def intervals(axes: Any, names: Sequence[str], estimate: Any, low: Any, high: Any) -> None:
    """A row for each name, from the top down: a dot on a bar."""
    rows = range(len(names))
    axes.hlines(rows, low, high, color=BLUE, lw=3, alpha=0.45)
    axes.plot(estimate, rows, "o", color=BLUE, clip_on=False)
    name_rows(axes, names)


def name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [wrapped(str(name)) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def rows_height(names: Sequence[str], least: float = 0.27) -> float:
    """The inches that `name_rows` needs, with an axis below."""
    lines = max((wrapped(str(name)).count("\n") + 1 for name in names), default=1)
    return 0.8 + len(names) * max(least, 0.08 + 0.18 * lines)


def wrapped(name: str, width: int = 20) -> str:
    """A name on at most three lines. Long names often differ only at their ends."""
    lines = textwrap.wrap(name, width) or [name]
    return "\n".join(
        lines if len(lines) <= 3 else [lines[0], shorten(f"{lines[1]} {lines[2]}", width), lines[-1]]
    )
