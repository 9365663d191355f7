from importlib import import_module
from pathlib import Path

import pytest

NAMES = sorted(path.stem for path in (Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("printing", "public")])
def test_a_benchmark_imports_and_names_its_command(name):
    assert f"-m benchmarks.{name}" in import_module(f"benchmarks.{name}").__doc__
