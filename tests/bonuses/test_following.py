import json
import re
import shutil
import subprocess
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayescrowd import InputError, bonuses
from bayescrowd.bonuses import populations

LAST = {"low": None, "high": None}


@pytest.fixture(scope="module")
def schedule(reference):
    return bonuses.plan(reference, tasks=9, value_high=0.15, cost=0.05).schedule


def table(*rows):
    return pd.DataFrame(rows, columns=["worker", "step", "bonus", "quality"])


def saved(tmp_path, document):
    (tmp_path / "file.json").write_text(json.dumps({"format": 1, **document}))
    return tmp_path / "file.json"


def test_the_javascript_in_the_docs_follows_a_schedule(schedule):
    if not shutil.which("node"):
        pytest.skip("Node is needed")
    page = (Path(__file__).parents[2] / "docs" / "guides" / "bonuses.md").read_text(encoding="utf-8")
    lines = re.search(r"```js\n(.*?)```", page, re.DOTALL)[1]
    assert len(lines.splitlines()) == 5
    records = list(product((0, 1), repeat=9))
    program = f"""
        const fetch = async () => ({{json: async () => ({schedule.text()})}});
        const all = [];
        for (const record of {json.dumps(records)}) {{
            const offers = [], runTask = async bonus => record[offers.push(bonus) - 1];
            {lines}
            all.push(offers);
        }}
        console.log(JSON.stringify(all));"""
    ran = subprocess.run(
        ["node", "--input-type=module"], input=program, capture_output=True, text=True, check=True
    )
    assert json.loads(ran.stdout) == [[schedule.offer(record[:t]) for t in range(9)] for record in records]


def test_next_offers(schedule):
    rows = [("007", 2, 0, 0), ("007", 1, 1, 1), ("good", 1, 1, 1), ("good", 2, 0, None), ("new", 1, 1, None)]
    offers = bonuses.next_offers(schedule, table(*rows, *[("done", step, 0, 1) for step in range(11)]))
    wanted = {"007": schedule.offer([1, 0]), "good": schedule.offer([1]), "new": schedule.offer()}
    assert dict(offers.to_numpy()) == wanted and schedule.offer([1] * 9) is None
    with pytest.raises(InputError, match="step 1 of worker 'a' has no quality"):
        bonuses.next_offers(schedule, table(("a", 1, 0, None), ("a", 2, 0, 1)))


def test_a_schedule_with_levels_offers_amounts_in_any_order_of_nodes(tmp_path):
    nodes = [{"bonus": 2, **LAST}, {"bonus": 0, **LAST}, {"bonus": 1, "low": 0, "high": 1}]
    loaded = bonuses.load_schedule(saved(tmp_path, {"levels": [5, 10, 30], "start": 2, "nodes": nodes}))
    assert [loaded.offer(), loaded.offer([0]), loaded.offer([1])] == [10, 30, 5]
    assert bonuses.next_offers(loaded, table(("a", 1, 10, 0)))["bonus"].tolist() == [30]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([], "not a schedule"),
        ([{"bonus": 2, **LAST}], "node 0"),
        ([{"bonus": 1, "low": 7, "high": None}], "node 0"),
        ([{"bonus": 1, "low": 0, "high": 0}], "circle"),
    ],
)
def test_a_broken_schedule_is_named(tmp_path, nodes, words):
    with pytest.raises(InputError, match=words):
        bonuses.load_schedule(saved(tmp_path, {"start": 0, "nodes": nodes}))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"initial": [0.5, 0.6]}, "add up to 1"),
        ({"initial": [1]}, "sizes disagree"),
        ({"high_quality": [[90, 12], [87, 39]]}, "<= 1.*high_quality"),
        ({"transition": [[[1, 0], [1]]]}, "sizes disagree"),
        ({"levels": [10, 5]}, "lowest up"),
        ({"format": 2}, "format 2"),
    ],
)
def test_a_broken_model_is_named(tmp_path, reference, change, words):
    with pytest.raises(InputError, match=words):
        bonuses.load_model(saved(tmp_path, reference.document() | change))


def test_only_offers_followed_by_good_work_are_owed():
    rows = [("a", 1, 1, 1), ("a", 2, 1, 0), ("a", 3, 0, 1), ("a", 4, 1, 1), ("b", 1, 0, 1), ("b", 2, 1, None)]
    payouts = bonuses.owed(table(*rows), "0.07", "gbp")
    assert list(payouts) == ["worker", "amount", "currency", "votes", "score", "reason"]
    assert payouts.iloc[:, :5].to_numpy().tolist() == [["a", Decimal("0.14"), "GBP", 4, 2]]
    assert bonuses.owed(table(("a", 1, 0, 1)), 1).empty


def test_several_sizes_of_bonus_need_an_amount_each():
    rows = table(("a", 1, 0, 1), ("a", 2, 5, 1), ("a", 3, 30, 1))
    assert bonuses.owed(rows, "0,0.05,0.30")["amount"].tolist() == [Decimal("0.35")]
    for amount, words in (
        ("0.05", "one amount for each"),
        ("0.01,0.05,0.30", "0 pays"),
        ("0,0.005,1", "cents"),
    ):
        with pytest.raises(InputError, match=words):
            bonuses.owed(rows, amount)
    with pytest.raises(InputError, match="a bonus was promised"):
        bonuses.owed(table(("a", 1, 1, None), ("a", 2, 0, 1)), 1)


def test_a_pilot_is_balanced_at_every_step():
    offers = bonuses.pilot(50, 9)
    assert (offers.groupby("step")["bonus"].sum() == 10).all() and not offers.equals(
        bonuses.pilot(50, 9, seed=1)
    )
    assert bonuses.pilot(50, 4, levels="0,0.05,0.1")["bonus"].value_counts().tolist() == [120, 40, 40]


def test_simulated_workers_earn_what_the_schedule_promises(reference, schedule):
    work = bonuses.simulate(reference, schedule, workers=20_000)
    utility = (work["quality"] * (0.15 - 0.05 * work["bonus"])).groupby(work["worker"]).sum()
    assert utility.mean() == pytest.approx(0.793865, abs=4 * utility.sem())


@pytest.mark.parametrize(
    ("name", "wanted"), [("two-capabilities", [0.65, 0.9]), ("beta-capabilities", [0.5, 0.75])]
)
def test_the_capability_populations(name, wanted):
    work = bonuses.simulate(name, bonuses.pilot(10_000, 2, share=0.5))
    assert work.groupby("bonus")["quality"].mean().tolist() == pytest.approx(wanted, abs=0.02)


def test_a_bonus_becomes_the_reference():
    crowd = populations.ReferencePayment((0,), (3,)).hire(1, np.random.default_rng(0))
    chances = np.array([crowd(np.array([bonus]))[0] for bonus in (1, 1, 0, 1)])
    assert np.log(chances / (1 - chances)) == pytest.approx([3, 0, -3, 1])


def test_an_amount_other_than_the_one_promised_is_refused():
    rows = table(("a", 1, 0.05, 1), ("a", 2, 0, 1))
    assert bonuses.owed(rows, "0.05")["amount"].tolist() == [Decimal("0.05")]
    with pytest.raises(InputError, match="would pay"):
        bonuses.owed(rows, 5)


def test_a_currency_without_cents_is_owed_in_whole_amounts():
    done = pd.DataFrame({"worker": "a", "step": [1, 2], "bonus": [1, 0], "quality": 1})
    assert bonuses.owed(done, 50, "JPY")["amount"].tolist() == [50]
    with pytest.raises(InputError, match="no minor unit"):
        bonuses.owed(done, "0.50", "JPY")
