import pandas as pd

from bayescrowd.report.page import Section, render, table


def page_of(worker):
    frame = pd.DataFrame({"worker": [worker], "votes": 12, "score": 0.5, "share": 0.1, "amount": 1.25})
    columns = {"worker": ("Worker", "")} | {name: (name, ".2f") for name in frame.columns[1:]}
    return render("Title", [Section("Rewards", "Pay.", [table("Table", frame, columns)])])


def test_a_table_too_wide_for_a_phone_puts_its_names_above_its_numbers():
    assert 'class="rows stacked"' not in page_of("w1")
    wide = page_of("5f3c9a1b2c3d4e5f6a7b8c9d")
    assert 'class="rows stacked"' in wide
    assert wide.count("minmax(2.4rem") == 4
