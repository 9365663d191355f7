"""Each kind on logs simulated from known parameters, in which the first workers are careless."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs import tidy
from bayescrowd.models import PairModel, RatingModel, TickModel
from bayescrowd.numerics.laplacian import Laplacian

MODELS = {model.name: model for model in (RatingModel(), PairModel(), TickModel())}
every_kind = pytest.mark.parametrize("kind", MODELS)


@cache
def simulated(kind):
    return MODELS[kind].simulate(600, 20, 5, careless=0.15)


@cache
def fitted(kind):
    return bc.fit(simulated(kind).log)


def codes(fit):
    return [caveat.code for caveat in fit.warnings]


def held(table, truth):
    return np.mean((table["score_low"] <= truth) & (truth <= table["score_high"]))


@every_kind
def test_careless_workers_are_flagged_and_earn_little(kind):
    fit = fitted(kind)
    assert not codes(fit)
    assert fit.not_trying[:3].sum() >= 2
    assert not fit.not_trying[3:].any()
    shares = bc.rewards.compute(fit).shares
    pay = shares["share"] / shares["votes"]
    assert pay[:3].mean() < 0.1 * pay[3:].mean()


@every_kind
def test_the_audit_finds_that_guessing_does_not_pay(kind):
    audit = bc.rewards.audit(fitted(kind))
    pay = audit.table.set_index("strategy")["pay"]
    assert pay[["random", "commonest", "frequency", "copies"]].max() < 0.1
    assert pay["half-effort"] < 0.7
    assert audit.verdicts["why"][1:].str.contains("only for classes").all()


@every_kind
def test_a_crowd_of_guessers_is_warned_of_and_not_paid(kind):
    log = simulated(kind).log
    fit = bc.fit(replace(log, label=log.seen(np.random.default_rng(1).permutation(log.seen(log.label)))))
    assert "no-agreement" in codes(fit)
    assert bc.rewards.compute(fit, budget=10).total == 0


@every_kind
def test_one_answer_and_copies_are_flagged(kind):
    table = tidy(simulated(kind).log)
    table.loc[table["worker"] == "w19", "label"] = {"ratings": "50", "pairs": "left", "several": "none"}[kind]
    fit = bc.fit(pd.concat([table, table[table["worker"] == "w00"].assign(worker="x")]))
    flags = fit.workers.set_index("worker")["flag"]
    assert flags["w19"] == "one answer"
    assert flags.index[flags == "copies"].tolist() == ["w00", "x"]


@every_kind
def test_a_stored_fit_gives_the_same(kind, tmp_path):
    table = tidy(simulated(kind).log)
    fit = bc.fit(bc.read(table, gold=table[["task", "label"]][::100]))
    fit.save(tmp_path)
    again = bc.load(tmp_path)
    for name in "labels", "workers", *["items"] * (kind == "pairs"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(fit, name))
    pd.testing.assert_frame_equal(bc.estimate(again).table, bc.estimate(fit).table)
    assert len(again.label(table[:10].assign(worker=list("abcdefghij")))) == 2


@every_kind
def test_samples_of_one_judge_add_no_certainty(kind):
    table = tidy(simulated(kind).log)
    judge = table.groupby("task").tail(1).assign(worker="gpt")
    once, often = (
        bc.fit(bc.read(pd.concat([table.drop(judge.index), *[judge] * times]), judges="gpt"))
        for times in (1, 6)
    )
    doubt = [fit.answers.moments(fit.belief)[1].mean() for fit in (once, often)]
    assert doubt[1] == pytest.approx(doubt[0], rel=0.1)
    assert often.panel_worth == pytest.approx(1, abs=0.2)


@every_kind
def test_worker_states_take_any_kind(kind):
    from bayescrowd.bonuses.logged import sequences_of

    log = simulated(kind).log
    time = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(log.task, "min")
    found = sequences_of(bc.fit(replace(log, details=log.details.assign(time=time))))
    assert found.quality[found.worker < 3].mean() < found.quality[found.worker >= 3].mean() - 0.08


@every_kind
def test_more_votes_are_worth_buying_as_errors_cost_more(kind):
    cheap, dear = (bc.processes.choose(fitted(kind), 1, cost) for cost in (0.5, 500))
    assert cheap.best < dear.best
    assert bc.processes.choose(fitted(kind), "0.10", budget="29.90", tasks=100).best == 2


def test_scores_beat_the_mean_and_their_intervals_hold():
    log, truth, traits = simulated("ratings")
    labels, workers = fitted("ratings").labels, fitted("ratings").workers
    plain = np.bincount(log.task, log.numbers[log.label]) / 5
    assert (labels["score"] - truth).std() < 0.85 * (plain - truth).std()
    assert held(labels, truth + (labels["score"] - truth).mean()) == pytest.approx(0.9, abs=0.05)
    assert np.corrcoef(workers["bias"], traits[1])[0, 1] > 0.95
    promised = bc.processes.choose(fitted("ratings")).table.set_index("votes")["error"][5]
    assert promised == pytest.approx(np.sqrt(2 / np.pi) * (labels["score"] - truth).std(), rel=0.15)


def test_gold_puts_scores_on_its_scale_and_shows_the_shared_error():
    log, truth, _ = simulated("ratings")
    truth = 0.1 * truth - 20 + np.random.default_rng(0).normal(0, 1, 600)
    fit = bc.fit(bc.read(tidy(log), gold=dict(zip(log.tasks[:80], truth, strict=False))))
    assert held(fit.labels[80:], truth[80:]) == pytest.approx(0.9, abs=0.07)
    assert (fit.labels["score"] - truth).std() < 1.3
    mean = bc.estimate(fit).table.iloc[0]
    assert mean.basis == "gold"
    assert mean.low < truth.mean() < mean.high < mean.low + 0.7


def five_steps():
    log, truth, _ = simulated("ratings")
    table = tidy(log)
    table["label"] = ((table["label"].astype(int) - 14) / 12).round().clip(1, 5).astype(int)
    return table, pd.Series((truth - 14) / 12, log.tasks).clip(1, 5)


@pytest.mark.parametrize(("origin", "stretch"), [(-25, 25), (-1.25, 2.25), (-3, 1), (0, 0.2)])
def test_the_scale_of_gold_changes_nothing_but_the_units(origin, stretch):
    table, truth = five_steps()
    same, other = (
        bc.fit(bc.read(table, answers="ratings", gold=gold[:80].to_dict()))
        for gold in (truth, origin + stretch * truth)
    )
    assert (codes(same), codes(other)) == ([], ["gold-scale"])
    # The line takes the noise of the middle ratings for spread, which costs a few matches.
    assert other.workers["gold_right"].sum() == pytest.approx(same.workers["gold_right"].sum(), rel=0.2)
    assert other.not_trying.tolist() == same.not_trying.tolist()
    assert other.verdicts.account.score() == pytest.approx(same.verdicts.account.score(), abs=0.03)
    for name in ("rmse", "mean_rmse"):
        assert other.gold_check()[name] == pytest.approx(stretch * same.gold_check()[name], rel=0.12)


@pytest.mark.parametrize(("stretch", "size", "slip"), [(1, 50, 50), (1, 3, 50), (20, 50, 600), (0.2, 50, 4)])
def test_gold_that_no_rating_could_match_is_refused(stretch, size, slip):
    table, truth = five_steps()
    gold = (stretch * truth[:size]).to_dict() | {truth.index[1]: slip}
    with pytest.raises(bc.InputError, match=f"{truth.index[1]}' is {slip},"):
        bc.fit(bc.read(table, answers="ratings", gold=gold))


def test_a_slip_within_the_scale_is_named():
    log, truth, _ = simulated("ratings")
    gold = pd.Series(truth, log.tasks)[:50]
    gold[task := gold.idxmax()] /= 10
    (warning,) = bc.fit(bc.read(tidy(log), gold=gold.to_dict())).warnings
    assert (warning.code, task in warning.message) == ("gold-outlier", True)


def test_a_wild_number_moves_nothing():
    table = tidy(simulated("ratings").log)
    table.loc[2, "label"] = "5000000"
    moved = bc.fit(table).labels["score"] - fitted("ratings").labels["score"]
    assert moved.abs().max() < 5
    assert moved.abs().mean() < 0.2


def test_counts_are_scored_in_proportion():
    rng = np.random.default_rng(0)
    truth = np.exp(rng.normal(4, 1.5, 300))
    table = tidy(RatingModel().simulate(300, 10, 4).log).assign(
        label=(truth.repeat(4) * rng.lognormal(0, 0.2, 1200)).round()
    )
    labels = bc.fit(table).labels
    assert np.median(abs(labels["score"] / truth - 1)) < 0.09
    assert held(labels, truth) > 0.8


def test_a_short_scale_has_labels_and_stays_within_its_ends():
    table = tidy(simulated("ratings").log)
    labels = bc.fit(table.assign(label=((table["label"].astype(int) - 15) // 8).clip(1, 5))).labels
    assert labels[[f"p_{step}" for step in range(1, 6)]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert (labels["score_low"].min(), labels["score_high"].max()) == (1, 5)
    assert (labels["label"].astype(int) == labels["score"].round()).mean() > 0.9


def test_alpha_for_ratings_is_krippendorffs():
    import krippendorff

    log = RatingModel().simulate(40, 6, 3).log
    matrix = np.full((6, 40), np.nan)
    matrix[log.worker, log.task] = log.numbers[log.label]
    expected = [krippendorff.alpha(matrix, level_of_measurement=level) for level in ("interval", "ordinal")]
    assert bc.estimate(bc.fit(log)).agreement["estimate"].tolist() == pytest.approx(expected)


def test_groups_are_compared_by_their_means():
    log, truth, _ = simulated("ratings")
    high = truth + np.random.default_rng(0).normal(0, 30, 600) > 50
    found = bc.estimate(bc.fit(tidy(log).assign(arm=np.where(high, "a", "b")[log.task])), by="arm").table
    gap = found.set_index("quantity").loc["difference"]
    assert 0 < gap.low < truth[high].mean() - truth[~high].mean() < gap.high


def test_items_are_ranked_with_intervals_that_hold():
    _, truth, traits = simulated("pairs")
    fit = fitted("pairs")
    items, rank = fit.items.sort_values("item"), (-truth).argsort().argsort() + 1
    assert held(items, truth - truth.mean()) >= 0.75
    assert ((items["rank_low"] <= rank) & (rank <= items["rank_high"])).mean() >= 0.8
    assert np.corrcoef(fit.workers["lean"], traits[1])[0, 1] > 0.7
    assert fit.beats("i00", "i01") == pytest.approx(1 - fit.beats("i01", "i00"))


def test_groups_that_never_met_are_not_ranked_against_each_other():
    table = tidy(PairModel().simulate(60, 6, 3, items=4).log)
    other = table[:90].assign(**{name: "x" + table[name] for name in ("task", "left", "right")})
    fit = bc.fit(pd.concat([table, other]))
    assert "separate-groups" in codes(fit)
    assert fit.items["rank"].tolist() == [1, 2, 3, 4] * 2
    assert np.isnan(fit.beats("i0", "xi0"))
    assert fit.next_pairs["why"][0] == "joins groups"


def test_many_votes_on_few_prompts_do_not_prove_that_one_of_two_equal_systems_wins():
    sure = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        task, worker = np.indices((12, 25)).reshape(2, -1)
        label = np.where(rng.normal(0, 1.5, 12)[task] + rng.logistic(size=300) > 0, "x", "y")
        left = rng.choice(["x", "y"], 300)
        table = pd.DataFrame(
            {
                "task": task,
                "worker": worker,
                "left": left,
                "right": np.where(left == "x", "y", "x"),
                "label": label,
            }
        )
        sure.append(abs(bc.fit(table, draws=100).beats("x", "y") - 0.5) > 0.45)
    # 3 are expected. Taking the votes as independent gives about 18.
    assert sum(sure) <= 7


def test_a_side_that_never_changes_is_warned_of():
    table = tidy(PairModel().simulate(100, 6, 3, items=2).log).assign(left="x", right="y")
    assert "fixed-sides" in codes(bc.fit(table))


def test_the_sparse_solver_and_its_draws_match_dense_algebra():
    rng = np.random.default_rng(0)
    ends, weight = np.array([[0, 0, 1, 0, 3], [1, 2, 2, 1, 4]]), rng.random(5) + 0.5
    design = np.eye(5)[ends[0]] - np.eye(5)[ends[1]]
    covariance, graph = np.linalg.inv(design.T * weight @ design + np.eye(5)), Laplacian.of(ends, 5)
    assert graph.solve(weight, 1, np.arange(5.0)) == pytest.approx(covariance @ np.arange(5), abs=1e-3)
    assert np.cov(graph.draws(weight, 1, 20_000, rng).T) == pytest.approx(covariance, abs=0.025)


def test_ticks_beat_the_majority_and_gold_sharpens_them():
    log, truth, _ = simulated("several")
    majority = pd.DataFrame(log.ticks[log.label]).groupby(log.task).mean().to_numpy() > 0.5
    fit = fitted("several")
    assert ((fit.belief > 0.5) != truth).mean() < 0.75 * (majority != truth).mean()
    gold = {
        task: "|".join(np.compress(row, log.options)) or "none"
        for task, row in zip(log.tasks[:100], truth, strict=False)
    }
    checked = bc.fit(bc.read(tidy(log), gold=gold))
    assert ((checked.belief - truth)[100:] ** 2).mean() < ((fit.belief - truth)[100:] ** 2).mean()
    shares = bc.estimate(checked).table
    assert set(shares["basis"]) == {"gold"}
    assert shares["estimate"].to_numpy() == pytest.approx(truth.mean(axis=0), abs=0.03)


def test_an_arenas_win_rate_is_that_of_its_votes():
    rng = np.random.default_rng(0)
    first = rng.choice(["x", "y"], 2000)
    winner = rng.choice(["x", "tie", "y"], 2000, p=[0.45, 0.2, 0.35])
    fit = bc.fit(
        pd.DataFrame({"model_a": first, "model_b": np.where(first == "x", "y", "x"), "winner": winner})
    )
    rate = bc.estimate(fit).table.iloc[0]
    assert rate.estimate == pytest.approx(np.mean(winner == "x") + np.mean(winner == "tie") / 2)
    assert rate.high - rate.low == pytest.approx(2 * 1.645 * np.sqrt(0.1975 / 2000), rel=0.1)
    assert codes(fit) == ["one-vote-a-pair"]
    assert fit.beats("x", "y") > 0.99


def test_a_box_that_everyone_ticks_is_true():
    table = tidy(TickModel().simulate(60, 6, 3, boxes=3).log).drop(columns="classes")
    labels = bc.fit(table.assign(label="always|" + table["label"])).labels
    assert labels["p_always"].min() > 0.9


@pytest.mark.parametrize("kind", ["ratings", "several"])
def test_lone_votes_neither_clear_nor_condemn_a_worker(kind):
    fit = bc.fit(MODELS[kind].simulate(600, 5, 1, careless=0.2).log)
    assert codes(fit) == ["one-vote"]
    assert fit.workers["careful"].to_numpy() == pytest.approx(0.9)
    assert set(fit.workers["flag"]) == {""}


def test_a_logs_range_of_ratings_leaves_out_gold_on_another_scale():
    votes = pd.DataFrame({"task": [1, 1, 2, 2], "worker": [7, 8, 7, 8], "label": [1, 2, 4, 5]})
    log = bc.read(votes, answers="ratings", gold={1: 20, 2: 90})
    assert repr(log).endswith("as ratings from 1 to 5")
