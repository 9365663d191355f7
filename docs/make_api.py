"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

MODULES = (
    "",
    ".live",
    ".models",
    ".estimates",
    ".rewards",
    ".bonuses",
    ".processes",
    ".processes.search",
    ".payments",
    ".community",
    ".markets",
    ".jobs",
    ".progress",
)
HEAD = """# API reference

Generated from the docstrings by `docs/make_api.py`. The tests run every example,
with `import bayescrowd as bc` and `fit = bc.fit("data/sample_batch.csv")`.
"""


def public() -> Iterator[tuple[str, Any]]:
    """Each public function and class, under the first name that it has."""
    seen = set()
    for path in MODULES:
        module = import_module(f"bayescrowd{path}")
        for name in module.__all__:
            value = getattr(module, name)
            if (inspect.isfunction(value) or inspect.isclass(value)) and value not in seen:
                seen.add(value)
                yield f"bc{path}.{name}", value
    yield from (
        (f"bc.datasets.{name}", getattr(import_module("bayescrowd").datasets, name))
        for name in ("get", "list")
    )


def methods(value: Any) -> Iterator[tuple[str, Any]]:
    """Those that are documented for users. A fit's are shown once, with `Fit`."""
    inherited = ["label"] if value is import_module("bayescrowd").Fit else []
    for name in [*inherited, *vars(value)] if inspect.isclass(value) else ():
        member = getattr(value, name, None)
        if (
            not name.startswith("_")
            and inspect.isroutine(member)
            and "\n---" in (inspect.getdoc(member) or "")
        ):
            yield name, member


def signature(value: Any) -> str:
    if inspect.isclass(value):
        return ""
    plain = [
        each.replace(
            annotation=each.empty,
            default=... if len(repr(each.default)) > 30 and each.default is not each.empty else each.default,
        )
        for each in inspect.signature(value).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def markdown(doc: str) -> str:
    """A numpydoc docstring's sections as lists, and its examples as code."""
    text, *sections = re.split(r"\n*^(\w+)\n-{3,}\n", doc, flags=re.MULTILINE)
    parts = [text]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body}\n```")
        else:
            entries = re.split(r"\n(?=\S)", body.strip())
            parts += [f"**{title}**", "\n".join(f"- {_entry(entry, title)}" for entry in entries)]
    return "\n\n".join(parts)


def _entry(entry: str, title: str) -> str:
    first, _, rest = entry.partition("\n")
    name, _, kind = first.partition(" : ")
    head = first if title == "Returns" else f"`{name}`" + (f" ({kind})" if kind else "")
    return head + (f": {' '.join(rest.split())}" if rest else "")


def page() -> str:
    parts = [HEAD]
    for name, value in public():
        parts.append(f"## `{name}`\n")
        if signature(value):
            parts.append(f"`{name.split('.')[-1]}{signature(value)}`\n")
        parts.append(markdown(inspect.getdoc(value) or "") + "\n")
        parts += [
            f"### `.{own}{signature(each)}`\n\n{markdown(inspect.getdoc(each) or '')}\n"
            for own, each in methods(value)
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
