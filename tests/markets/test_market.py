"""A stored market, through its commands."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from bayescrowd import InputError
from bayescrowd.markets import Market, SquaredLoss


@pytest.fixture
def market(cli, tmp_path, monkeypatch):
    """Runs `market COMMAND m ...`. A dict stands for a key,value file."""
    monkeypatch.chdir(tmp_path)

    def file(vector):
        Path("vector.csv").write_text(
            "key,value\n" + "".join(f"{key},{value}\n" for key, value in vector.items())
        )
        return "vector.csv"

    return lambda command, *rest: cli(
        "market", command, "m", *(file(a) if isinstance(a, dict) else a for a in rest)
    )


@pytest.fixture
def ratings(market):
    assert (
        "at most 8.00"
        in market("open", "--loss", "squared", "--start", {"a": 3, "b": 3}, "--range", "1,5").out
    )
    return market


def settle(market, test, *options):
    return market("settle", test, "--out", "payouts.csv", "--no-report", *options)


def payouts():
    header, *rows = Path("payouts.csv").read_text().splitlines()
    assert header == "trader,cost,payout,profit"
    return rows


def test_the_netflix_example_and_its_report(ratings):
    assert "Cost: 7.25" in ratings("quote", {"b": 2.5, "a": 4}).out
    assert ratings("trade", {"a": 4, "b": 2.5}, "--trader", "=<b>$x$").status == 0
    assert "7.25 in escrow" in ratings("status", "--no-report").out
    assert ratings("settle", {"a": 5, "b": 2}, "--out", "payouts.csv").status == 0
    assert payouts() == ["'=<b>$x$,7.25,11.00,3.75"]
    assert Path("m/status/payouts-1.csv").read_text() == Path("payouts.csv").read_text()
    assert Path("m/status/hypothesis.csv").read_text() == "key,value\na,4.0\nb,2.5\n"
    first = json.loads(Path("m/status/summary.json").read_text())["rounds"][0]
    assert (first["start_loss"], first["final_loss"], first["sponsor_paid"]) == (5, 1.25, "3.75")
    page = Path("m/status/report.html").read_text()
    assert page.count("<img") == 3 and "<b>" not in page and "the sponsor pays 3.75" in page


def test_the_huffman_example_and_its_frequencies_cannot_settle_twice(market):
    market("open", "--loss", "log", "--bits", "--start", {"x": 0.5, "y": 0.25, "z": 0.25})
    assert "'z' is 0, but a probability" in market("quote", {"x": 0.5, "y": 0.5, "z": 0}).err
    market("trade", {"x": 0.25, "y": 0.5}, "--trader", "a")
    settle(market, {"x": 0.2, "y": 0.6, "z": 0.2})
    assert payouts() == ["a,1.00,1.40,0.40"]
    assert "cannot settle twice" in settle(market, {"z": 1, "y": 3, "x": 1}).err
    assert settle(market, {"y": 1}).status == 0


def test_the_best_trade_is_written_at_the_cost_quoted(market):
    market("open", "--loss", "log", "--start", dict.fromkeys("xyz", 0.333))
    assert (
        "Cost: 0.50"
        in market("quote", {"x": 0.7, "y": 0.25, "z": 0.05}, "--budget", "0.5", "--out", "best.csv").out
    )
    assert "a: 0.50" in market("trade", "best.csv", "--trader", "a").out
    assert list(Market("m").hypothesis) == pytest.approx([0.587870, 0.209953, 0.202177], abs=1e-6)


def test_an_outdated_quote_is_refused_until_it_is_renewed(ratings):
    ratings("quote", {"a": 4, "b": 2})
    ratings("trade", {"a": 2}, "--trader", "quick")
    assert "outdated" in ratings("trade", {"b": "2.0", "a": 4}, "--trader", "slow").err
    assert "outdated" in ratings("trade", {"a": 5}, "--trader", "slow", "--against", 1).err
    assert "version 2" in ratings("quote", {"a": 4, "b": 2}).out
    assert ratings("trade", {"a": 4, "b": 2}, "--trader", "slow").status == 0
    assert ratings("trade", {"a": 4, "b": 2}, "--trader", "slow").status == 1
    assert list(Market("m").status().trades["trader"]) == ["quick", "slow"]


def test_of_trades_at_once_on_one_version_only_one_stands(ratings):
    quotes = [Market("m").quote({"a": 1 + step / 4}) for step in range(6)]
    with ThreadPoolExecutor(6) as pool:
        errors = [
            future.exception() for future in [pool.submit(Market("m").trade, quote, "t") for quote in quotes]
        ]
    assert sum("outdated" in str(error) for error in errors) == 5
    assert Market("m").hypothesis.equals(quotes[errors.index(None)].proposal)


def test_a_revealed_label_never_pays_again(ratings):
    ratings("trade", {"a": 4, "b": 2.5}, "--trader", "one")
    assert "no value for 'b'" in settle(ratings, {"a": 5}).err
    settle(ratings, {"a": 5}, "--partial")
    ratings("trade", {"a": 5, "b": 2}, "--trader", "two")
    for again in {"a": "5.0"}, {"b": 2, "a": 5}:
        assert "'a' settled round 1 already" in settle(ratings, again).err
    assert payouts() == ["one,7.25,10.25,3.00"]
    settle(ratings, {"b": 2})
    assert payouts() == ["two,9.75,10.00,0.25"]
    assert settle(ratings, {"a": 5, "b": 2}, "--fresh").status == 0


def test_a_settlement_that_cannot_be_written_does_not_happen(ratings):
    ratings("trade", {"a": 4}, "--trader", "one")
    for out in "m", "m/market.sqlite", "vector.csv":
        assert ratings("settle", {"a": 5, "b": 2}, "--out", out).status == 1
    assert settle(ratings, {"a": 5, "b": 2}).status == 0
    assert payouts() == ["one,5.00,8.00,3.00"]


def test_a_voucher_is_given_once_and_spent_once(ratings):
    assert "at most 14.00" in ratings("voucher", "--trader", "v", "--amount", 6).out
    assert "already" in ratings("voucher", "--trader", " v", "--amount", 6).err
    assert "voucher meets 5.00" in ratings("trade", {"a": 4}, "--trader", "v").out
    assert "voucher meets 1.00" in ratings("trade", {"b": 4}, "--trader", "v").out
    settle(ratings, {"a": 2, "b": 3})
    assert payouts() == ["v,4.00,4.00,0.00"]
    assert "voucher meets 2.00" in ratings("trade", {"a": 1}, "--trader", "v").out


def test_closing_refunds_open_trades(ratings):
    ratings("trade", {"a": 4}, "--trader", "one")
    assert "open trades" in ratings("close").err
    ratings("close", "--out", "payouts.csv")
    assert payouts() == ["one,5.00,5.00,0.00"] and list(Market("m").hypothesis) == [3, 3]
    assert "closed" in ratings("trade", {"a": 2}, "--trader", "one").err
    assert "closed" in ratings("voucher", "--trader", "one", "--amount", 1).err
    assert "The market is closed" in ratings("status").out


def test_a_budget_holds_over_all_rounds(tmp_path):
    random = np.random.default_rng(4)
    for trial in range(5):
        labels = dict(zip("abc", random.choice([-2, 2], 3), strict=True))
        market = Market.open(
            tmp_path / str(trial), SquaredLoss(-2, 2), dict.fromkeys(labels, 0), budget=10, rounds=3
        )
        for key, label in labels.items():
            market.trade({other: -value for other, value in labels.items()} | {key: label}, "knows the split")
            assert (
                market.status().bound == Decimal("3.33") >= sum(market.settle({key: label}).payouts["profit"])
            )
        assert 0 < market.status().sponsor_paid <= 10
        with pytest.raises(InputError, match="closed"):
            market.quote(labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("quote", {"a": 5.5}), "the value of 'a' is 5.5, outside the range 1 to 5"),
        (("quote", {"c": 2}), "keys that are not in the market: 'c'"),
        (("quote", {"a": ""}), "has no value"),
        (("quote", {"a": 2, " a": 4}), "more than once"),
        (("trade", {"a": 3}, "--trader", "t"), "nothing to trade"),
        (("trade", {"a": 4}, "--trader", " "), "name"),
        (("settle", {"a": 1, "b": 0}, "--out", "p.csv"), "'b' is 0, outside"),
        (("open", "--loss", "squared", "--start", {"a": -1}, "--range", "-1,1"), "holds a market already"),
        (("open", "--loss", "squared", "--start", {"a": 1}), "--range 1,5"),
        (("open", "--loss", "log", "--start", {"a": 0.5, "b": 0.4}), "add up to 0.9"),
    ],
)
def test_bad_input_changes_nothing(ratings, arguments, message):
    result = ratings(*arguments)
    assert result.status == 1 and message in result.err
    assert Market("m").status().version == 1


def test_a_folder_without_a_market_is_not_made_one(market):
    assert "holds no market" in market("status").err and not Path("m").exists()


def test_a_traders_own_proposal_does_not_settle_the_round(tmp_path):
    start = {f"key{number}": 3.0 for number in range(10)}
    market, proposal = Market.open(tmp_path, SquaredLoss(1, 5), start), dict.fromkeys(start, 4.0)
    market.trade(proposal, "first")
    with pytest.raises(InputError, match="'first' traded"):
        market.settle(proposal)
    assert market.settle(proposal, fresh=True).profits == (1000,)


def test_a_few_exact_values_can_be_luck_and_a_worse_last_trade_is_named(tmp_path):
    start = {f"key{number}": 3.0 for number in range(9)}
    market, proposal = Market.open(tmp_path, SquaredLoss(1, 5), start), dict.fromkeys(start, 4.0)
    market.trade(proposal, "first")
    market.trade(start, "second")
    assert market.settle(proposal).profits == (900, -900)
    assert [warning.code for warning in market.status().summary()["warnings"]] == ["last-not-best"]
