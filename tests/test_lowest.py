"""What went wrong with older releases of our dependencies. CI also runs it at the lowest that are allowed."""

import unicodedata

import pandas as pd

import bayescrowd as bc


def test_nuts_runs():
    log = bc.read(pd.DataFrame({"task": [0, 0, 1, 1], "worker": list("abab"), "label": list("xxyy")}))
    fit = bc.fit(log, "proficiency", "nuts", chains=2, draws=20)
    assert (fit.engine, fit.posterior["posterior"].sizes["draw"]) == ("nuts", 20)


def test_names_keep_their_composed_letters():
    names = ["Zo\u00eb", "\ubbfc\uc900"]
    written = [*names, *(unicodedata.normalize("NFD", name) for name in names)]
    log = bc.read(pd.DataFrame({"task": range(4), "worker": written, "label": list("xyxy")}))
    assert list(log.workers) == names
