"""What the tests share with the examples in docstrings."""

import shutil
from pathlib import Path

import pytest

import bayescrowd as bc

ROOT = Path(__file__).parent


@pytest.fixture(autouse=True, scope="session")
def _no_real_payments(tmp_path_factory):
    """No test, and no example in the manual, can reach Prolific or the ledger of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PROLIFIC_TOKEN", raising=False)
        # This is no address, so a test that sets a token and starts no server is refused.
        patch.setenv("PROLIFIC_URL", "nowhere")
        patch.setenv("BAYESCROWD_LEDGER", str(tmp_path_factory.mktemp("ledger") / "ledger.sqlite"))
        yield


@pytest.fixture(scope="session")
def sample_fit():
    """The fit of the simulated batch in data/."""
    return bc.fit(ROOT / "data" / "sample_batch.csv")


@pytest.fixture(autouse=True)
def _examples(request):
    """An example runs in a scratch copy of data/ and models/, with `bc` and the sample's `fit` at hand."""
    if not isinstance(request.node, pytest.DoctestItem):
        return
    if request.node.name == "bayescrowd.jobs.cluster":
        pytest.importorskip("distributed")
    scratch = request.getfixturevalue("tmp_path")
    for folder in ("data", "models"):
        shutil.copytree(ROOT / folder, scratch / folder)
    request.getfixturevalue("monkeypatch").chdir(scratch)
    request.getfixturevalue("doctest_namespace").update(bc=bc, fit=request.getfixturevalue("sample_fit"))
