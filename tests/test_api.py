"""Every public name is documented, and is in the reference."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import bayescrowd as bc

REFERENCE = Path(__file__).parent.parent / "docs" / "reference" / "api"
DIRECTIVE = re.compile(r"^::: (\S+)\n(?: .*\n)*?(?: +members: \[(.*)\]\n)?(?! )", re.MULTILINE)
# A page shows the members that it lists, or else all that its module exports.
SHOWN = {
    import_module(name): re.findall(r"\w+", members)
    for page in sorted(REFERENCE.glob("*.md"))
    for name, members in DIRECTIVE.findall(page.read_text())
}


def exported(module):
    return [getattr(module, name) for name in SHOWN[module] or module.__all__]


PUBLIC = {
    value: f"{module.__name__}.{value.__name__}"
    for module in SHOWN
    for value in exported(module)
    if inspect.isfunction(value) or inspect.isclass(value)
}


@pytest.mark.parametrize("value", PUBLIC, ids=PUBLIC.get)
def test_a_public_name_has_its_parameters_and_an_example(value):
    doc = inspect.getdoc(value) or ""
    assert ">>>" in doc
    if inspect.isfunction(value):
        assert [
            each for each in inspect.signature(value).parameters if not re.search(rf"\b{each}\b", doc)
        ] == []
        assert "Returns\n---" in doc or "Yields\n---" in doc or value.__annotations__["return"] is None


def test_the_reference_shows_every_public_module():
    inner = [value for module in SHOWN for value in exported(module) if inspect.ismodule(value)]
    assert [module.__name__ for module in (bc, *inner) if module not in SHOWN] == []
