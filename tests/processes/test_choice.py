from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from bayescrowd import InputError, jobs
from bayescrowd.logs.whole import WholeLog
from bayescrowd.processes import (
    PAPER,
    BeatByK,
    CollectDecide,
    Contest,
    Costs,
    ReplayedCrowd,
    UntilSure,
    Weighted,
    WhileWorth,
    choose,
)
from bayescrowd.processes.choice import replay
from bayescrowd.processes.choice.frontier import WORTH_A_RANGE, frontier
from bayescrowd.processes.rules.decide import vote_counts

FEW = [Contest(1), Contest(3), BeatByK(2, 7), UntilSure(0.9, 7), Contest(14)]


def reusing(fit, log, seen=None):
    """The fit's labeller with another log, noting which tasks each fold was allowed to see."""

    def labeller_from(keep):
        if seen is not None:
            seen.append(keep)
        return fit.labeller

    other = replace(fit, whole=WholeLog.of(log))
    vars(other).update(labeller_from=labeller_from, validated=fit.labeller.label(other.sample))
    return other


def test_every_candidate_is_ranked_by_loss(choice):
    table = choice.processes
    assert list(table.columns[:4]) == ["process", "votes", "accuracy", "loss"]
    assert {rule.name for rule in PAPER} < set(table.process)
    assert table.loss.is_monotonic_increasing
    assert table.loss.to_numpy() == pytest.approx(table.votes + 30 * (1 - table.accuracy))
    assert ((table.loss_low <= table.loss) & (table.loss <= table.loss_high)).all()
    assert set(table.accuracy_from) == {"model"}
    assert isinstance(choice.best, Weighted)
    assert choice.saving > 0


@pytest.mark.slow
def test_the_chosen_process_does_as_predicted_on_new_tasks(checked_fit, simulate):
    choice = choose(checked_fit, 1, 30, candidates=[*FEW, WhileWorth(30, 10)])
    crowd, rng = ReplayedCrowd(simulate(800, 12, seed=1)), np.random.default_rng(0)
    runs = [(choice.best.run(crowd, task, rng), task) for task in crowd.tasks()]
    said = choice.processes.iloc[0]
    assert np.mean([run.answer == task.truth for run, task in runs]) == pytest.approx(said.accuracy, abs=0.04)
    assert np.mean([run.cost for run, _ in runs]) == pytest.approx(said.votes, rel=0.1)


def test_with_gold_a_contest_scores_as_every_subset_of_the_votes_does(fit, gold_log):
    scores = choose(reusing(fit, gold_log), candidates=FEW)
    labels = gold_log.label.reshape(-1, 7)
    counts = np.array([np.eye(3)[labels[:, subset]].sum(axis=1) for subset in combinations(range(7), 3)])
    leaders = counts == counts.max(axis=2, keepdims=True)
    exact = (leaders[:, np.arange(600), gold_log.gold] / leaders.sum(axis=2)).mean()
    assert scores.scores.accuracy[1] == pytest.approx(exact, abs=4 * 0.4 / np.sqrt(replay.PATHS))
    assert scores.basis.accuracy_from == "gold"


def test_gold_overrules_the_model_even_past_the_log(fit, gold_log):
    wrong = replace(gold_log, gold=(gold_log.gold + 1) % 3)
    assert choose(reusing(fit, wrong), candidates=FEW).scores.accuracy.max() < 0.2


def test_each_task_is_scored_by_a_labeller_that_did_not_see_it(fit):
    seen = []
    paths = replay.replay(reusing(fit, fit.log, seen), steps=3, seed=0)
    assert {tuple(keep) for keep in seen} == {tuple(paths.fold != fold) for fold in range(5)}
    paths.labellers[2] = fit.labeller_from(paths.fold == 0)
    changed = paths.of_log("returning").confidence != fit.probabilities.max(axis=1)[paths.task]
    assert (changed == (paths.fold[paths.task] == 2)).all()


def test_rules_that_act_alike_score_exactly_alike(choice):
    rows = choice.scores.set_index("process").drop(columns="rounds")
    assert rows.loc["contest(votes=1)"].equals(rows.loc["beat-by-k(lead=1, most=25)"])


def test_votes_past_the_log_are_counted(fit):
    assert list(choose(reusing(fit, fit.log), candidates=FEW).scores.simulated) == [0, 0, 0, 0, 0.5]


def test_new_workers_cost_more_and_can_be_chosen_for(fit, choice):
    best = choice.processes.iloc[0]
    assert best.new_loss > best.returning_loss == best.loss
    for_new = choose(reusing(fit, fit.log), 1, 30, new_workers=True, candidates=FEW).processes
    assert for_new.loss.equals(for_new.new_loss)


def test_control_tasks_are_not_scored(fit, gold_log):
    control = np.arange(600) < 100
    result = choose(reusing(fit, replace(gold_log.keep_gold(control), control=control)), candidates=FEW)
    assert (result.basis.scored, result.basis.gold) == (500, 0)


@pytest.mark.parametrize(("paths", "scored", "learned_from"), [(1200, 600, [480] * 5), (200, 100, [500])])
def test_only_a_large_log_is_sampled_and_held_out_once(fit, monkeypatch, paths, scored, learned_from):
    monkeypatch.setattr(replay, "PATHS", paths)
    seen = []
    basis = choose(reusing(fit, fit.log, seen), candidates=FEW).basis
    assert (basis.tasks, basis.scored, [keep.sum() for keep in seen]) == (600, scored, learned_from)


def test_a_check_doubles_the_sample(fit, gold_log, monkeypatch):
    monkeypatch.setattr(replay, "PATHS", 200)
    assert choose(reusing(fit, gold_log), candidates=FEW).basis.scored == 200


def test_warnings_name_what_the_forecast_rests_on(fit, gold_log):
    def codes(log, votes):
        choice = choose(reusing(fit, log), error_cost=30, candidates=[Contest(votes)])
        assert choice.summary()["warnings"] == list(choice.warnings)
        return [caveat.code for caveat in choice.warnings]

    # The check sets the accuracy of the model's labels, and can still contradict what it expects of the majority's.
    by_majority = replace(gold_log, gold=vote_counts(gold_log).argmax(axis=1)).keep_gold(np.arange(600) < 300)
    assert codes(gold_log, 7) == []
    assert codes(fit.log, 9) == ["accuracy-without-gold", "simulated-votes"]
    assert codes(by_majority, 7) == ["forecast-misses-gold"]


def test_threads_do_not_change_the_result(fit):
    def scores(threads):
        with jobs.threads(threads):
            return choose(reusing(fit, fit.log), candidates=[*FEW, WhileWorth(30, 9)]).scores

    assert scores(1).equals(scores(3))


def test_worth_looks_past_a_vote_that_changes_nothing():
    # The second vote adds nothing. The third settles the tasks at 0.6, and never those at 0.5.
    settled, hopeless = [0.5, 0.6, 0.6, 1.0], [0.5, 0.9, 0.9, 0.9]
    paths = np.array([settled, hopeless] * 5)
    assert 0.6 < WhileWorth(6, 3).fitted(paths).enough[1] < 0.9
    assert WhileWorth(4, 3).fitted(paths).enough[1] < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_each_range_holds_the_best_or_all_but_the_best(seed):
    rng = np.random.default_rng(seed)
    votes = 1 + rng.exponential(5, 300)
    accuracy = 0.97 - 0.3 / votes - rng.exponential(0.02, 300)
    starts = frontier(votes, accuracy, exact_at=37)
    for cost in 0, 3, 10, 37, 100, 1000:
        losses, named = votes + cost * (1 - accuracy), [n for n, start in starts.items() if start <= cost][-1]
        assert losses[named] <= losses.min() * (1 if cost == 37 else 1.001 + WORTH_A_RANGE)


def test_costs_come_from_the_log_with_fees_or_are_counted_in_votes(gold_log):
    paid = replace(gold_log, details=pd.DataFrame({"pay": np.resize([0.04, 0.06], 4200)}), currency="USD")
    costs = Costs.of(paid, None, "2.50", fee=20, fee_per_vote="0.01")
    assert (costs.vote, costs.text(costs.error)) == (pytest.approx(0.07), "2.50 USD")
    assert Costs.of(paid, "0.10", None).vote == 0.1
    assert Costs.of(gold_log, None, 50).text(50) == "50 votes"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vote_cost": 0}, "more than 0"),
        ({"error_cost": "lots"}, "cost of an error"),
        ({"fee": 20}, "`vote_cost`"),
        ({"vote_cost": 1, "fee": 0.2}, "for 20% give 20"),
        ({"candidates": [CollectDecide()]}, "decide by votes"),
    ],
)
def test_bad_options_get_their_cause(fit, options, cause):
    with pytest.raises(InputError, match=cause):
        choose(fit, **options)


def test_single_votes_cannot_support_a_comparison(fit, simulate):
    with pytest.raises(InputError, match="two or more votes"):
        choose(reusing(fit, simulate(100, 1, seed=0)))


def test_guessers_cannot_support_a_comparison_unless_gold_scores_them(fit, gold_log):
    guessed = replace(gold_log, label=np.random.default_rng(0).integers(3, size=4200, dtype=np.int32))
    assert choose(reusing(fit, guessed), candidates=FEW).scores.accuracy[1] == pytest.approx(1 / 3, abs=0.04)
    with pytest.raises(InputError, match="more than guessers"):
        choose(reusing(fit, guessed.keep_gold(np.zeros(600, bool))))
