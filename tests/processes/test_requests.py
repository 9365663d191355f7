import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.files.storage import write_folder
from bayescrowd.processes import BeatByK, Contest, Costs, Escalate, Plan, WeightedContest, choose
from bayescrowd.processes.choice.costs import priced
from bayescrowd.processes.choice.frontier import worth_buying
from bayescrowd.processes.choice.request import Goal
from bayescrowd.processes.rules.induction import Induction
from bayescrowd.report.processes.choice import sections
from benchmarks.process_judges import run
from benchmarks.process_logs import arrivals
from tests.crowds import codes, judged_by_copies

NO_FEES = 0, 0


def in_rounds(plan, log):
    """The last decisions, and how many batches led to them."""
    place, bought, rounds = arrivals(log, np.random.default_rng(0)), np.zeros(len(log.tasks), int), 0
    while True:
        decisions = plan.next(log.keep_votes(place < bought[log.task]))
        more = np.minimum(bought + decisions.wanted.to_numpy(), log.task_votes)
        if (more == bought).all():
            return decisions, rounds
        bought, rounds = more, rounds + 1


@pytest.fixture(scope="module")
def judged():
    _, log, truth = judged_by_copies(1200)
    log, pilot = replace(log, gold=truth.astype(np.int32)), np.arange(1200) < 600
    return bc.fit(log.keep_tasks(pilot).keep_gold(pilot[::2]), engine="map"), log.keep_tasks(~pilot)


def test_an_accuracy_gets_the_cheapest_process_that_reaches_it_and_a_total(fit):
    choice = choose(fit, 0.05, accuracy="90%", tasks=2000)
    table, total = choice.processes, choice.summary()["total"]
    assert table.accuracy.iloc[0] >= 0.9
    assert table.cost.iloc[0] == table.cost[table.accuracy >= 0.9].min()
    assert total["cost_low"] < total["cost"] == pytest.approx(2000 * 0.05 * table.votes.iloc[0])
    assert choice.plan.rule == choice.best
    assert "is the cost of 2,000 tasks" in [figure.label for figure in sections(choice)[0].figures]


def test_an_accuracy_out_of_reach_names_its_limit_and_no_process(gold_log):
    misled = replace(gold_log, gold=np.where(np.arange(600) < 90, (gold_log.gold + 1) % 3, gold_log.gold))
    for log, limit in (misled, "most workers are wrong"), (gold_log, "disagree on too many"):
        choice = choose(bc.fit(log, engine="map"), accuracy=0.95, candidates=[Contest(3)])
        assert choice.best is choice.plan.process is None
        assert choice.warnings[0].code == "accuracy-out-of-reach"
        assert limit in sections(choice)[0].warnings[0]


def test_without_a_check_the_check_comes_first_and_no_price_is_quoted(fit, tmp_path):
    choice = choose(fit, 0.05, accuracy=0.9999, tasks=2000, candidates=[Contest(3), Contest(9)])
    choice.save(tmp_path / "process")
    fit.save(tmp_path / "fit")
    (section,) = sections(choice)
    assert "check.csv" in section.steps[0]
    assert "2,000" not in str([section.decision, section.figures, section.warnings])
    assert (tmp_path / "process" / "check.csv").read_text() == (tmp_path / "fit" / "check.csv").read_text()


def asking(choice, error=None, **goal):
    """The same scores, for another request."""
    return replace(choice, costs=replace(choice.costs, error=error), goal=Goal(**goal))


def flattening(choice):
    """From 1 to 30 votes, of which those after the fifth put right one label in 10,000."""
    votes = np.array([1, 3, 5, 10, 30])
    accuracy = np.array([0.7, 0.85, 0.9, 0.9005, 0.9025])
    costs = dict.fromkeys(["votes", "cost", "cost_low"], votes) | {"cost_high": 1.1 * votes}
    scores = choice.scores.head().assign(accuracy=accuracy, risk=1 - accuracy, **costs)
    return replace(choice, rules=tuple(map(Contest, votes.tolist())), scores=scores)


@pytest.mark.parametrize(
    ("request_", "votes"),
    [
        ({"error": 1e9}, 5),
        ({"budget": 1e9, "tasks": 100}, 5),
        ({"accuracy": 0.902}, 5),
        ({"budget": 540, "tasks": 100}, 3),
        ({"budget": 550, "tasks": 100}, 5),
        ({"budget": 550, "tasks": 100, "accuracy": 0.8}, 3),
        ({"budget": 550, "tasks": 100, "error": 5}, 1),
        ({"budget": 200, "tasks": 100, "error": 500}, 1),
    ],
)
def test_no_request_buys_votes_that_add_nothing_or_passes_its_budget(choice, request_, votes):
    asked = asking(flattening(choice), **request_)
    assert asked.processes.votes.iloc[0] == votes
    assert asked.ranges.votes.max() <= 5


def test_a_budget_too_small_for_the_accuracy_buys_what_it_can_and_says_what_is_needed(choice):
    asked = asking(flattening(choice), accuracy=0.88, budget=400, tasks=100)
    assert asked.best == Contest(3)
    assert asked.warnings[0].code == "accuracy-over-budget"
    assert "550" in asked.warnings[0].message


def test_rare_errors_are_still_worth_votes_to_one_who_says_they_are_dear():
    cost, errors = np.array([1.0, 2, 3]), np.array([5e-4, 1e-4, 0.99e-4])
    assert list(worth_buying(cost, errors, np.ones(3), 0.001, None)) == [True, False, False]
    assert list(worth_buying(cost, errors, np.ones(3), 0.001, 1e9)) == [True, True, False]


def test_rounds_are_kept_at_a_small_price(fit, choice, simulate, tmp_path):
    brief = choose(fit, 1, 30, rounds=2)
    brief.save(tmp_path)
    assert Plan.load(tmp_path).rule == brief.best
    assert brief.processes.rounds.max() == in_rounds(Plan.load(tmp_path), simulate(200, 12, seed=5))[1] == 2
    assert 0.5 * choice.saving < brief.saving < choice.saving


def test_the_looks_found_are_the_best_pair():
    confidence = np.sort(np.random.default_rng(0).uniform(0.5, 1, (500, 7)), axis=1)
    induction = Induction(confidence, 20 * (1 - confidence))
    losses = {looks: induction.thresholds(looks).loss for looks in combinations(range(1, 7), 2)}
    assert induction.best_looks(6, 2) == min(losses, key=losses.get)


def test_a_dear_class_changes_the_label_and_the_stop(checked_fit, choice, simulate, tmp_path):
    choose(checked_fit, 1, {"c0": 600, "*": 30}).save(tmp_path)
    log, losses, missed = simulate(2000, 12, seed=6), [], []
    for plan in Plan.load(tmp_path), choice.plan:
        decisions, _ = in_rounds(plan, log)
        wrong = decisions.label.to_numpy() != np.array(log.classes)[log.gold]
        losses.append(decisions.votes.mean() + (wrong * np.where(log.gold == 0, 600, 30)).mean())
        missed.append(wrong[log.gold == 0].mean())
    assert losses[0] < 0.8 * losses[1] and missed[0] < missed[1] / 2


def test_the_label_is_the_one_that_risks_least(fit, tmp_path):
    write_folder(tmp_path, Plan(fit.log.classes, WeightedContest(7, stakes=(9, 1, 1)), fit.labeller).files())
    expected = np.array(fit.log.classes)[(fit.probabilities * [9, 1, 1]).argmax(axis=1)]
    assert list(Plan.load(tmp_path).next(fit.log).label) == list(expected) != list(fit.labels.label)
    document = json.loads((tmp_path / "process.json").read_text())
    for stakes in [1, 2], [1, 0, 1], "many":
        document["process"]["stakes"] = stakes
        (tmp_path / "process.json").write_text(json.dumps(document))
        with pytest.raises(bc.InputError, match=r"process\.json"):
            Plan.load(tmp_path)


@pytest.mark.slow
def test_judges_are_priced_apart_and_the_forecast_holds(judged, tmp_path):
    fit, rest = judged
    choice = choose(fit, 1, 12, judge_cost=0.02, expert_cost=8)
    choice.save(tmp_path)
    assert choice.by_majority.cost == pytest.approx(3 + 4 * 0.02)
    assert choice.processes.loss.iloc[0] <= min(row.loss for row in choice.alone.values())
    assert choice.alone["judges"].accuracy == pytest.approx(0.7, abs=0.05)
    got, said = run(Plan.load(tmp_path), choice.costs, rest, rest.worker), choice.processes.iloc[0]
    assert said.loss_low < got < said.loss_high
    assert "less than judges alone" in str(sections(choice)[0].blocks)


def test_with_judges_alone_the_price_of_a_vote_is_the_experts(judged):
    log = judged[0].log
    fit = bc.fit(log.keep_votes(log.judge[log.worker]), engine="map")
    choice = choose(fit, 1, 100, judge_cost=0.01)
    assert (choice.best.instruction, choice.processes.loss.iloc[0]) == ("ask the expert", 1)
    assert len(choice.plan.at("0.5").rule.judges) == 1
    assert "judges-free" in codes(choose(fit, judge_cost=0).warnings)


def test_next_says_whom_to_ask_and_takes_the_experts_answer(judged, tmp_path):
    fit, rest = judged
    rule = Escalate(most=2, judges=("w3",), expert_votes=5, looks=(0, 2), enough=(2, 2))
    plan, log = Plan(rest.classes, rule, fit.labeller), rest.keep_tasks(np.arange(600) < 4)
    given = [(1, 3), *((task, worker) for task in (2, 3) for worker in (0, 1, 3))]
    log = log.keep_votes(np.array([vote in given for vote in zip(log.task, log.worker, strict=True)]))
    decisions = plan.next(log.keep_gold(np.arange(4) == 3))
    assert list(decisions.ask) == ["judges", "people", "expert", ""]
    assert list(decisions.wanted) == [1, 2, 1, 0]
    assert (decisions.label[3], decisions.confidence[3]) == (log.classes[log.gold[3]], 1)
    # Four votes of people, three of the judge and the expert's answer have cost 9.3.
    costed = replace(plan, costs=Costs(judges={"w3": 0.1}, expert=5))
    for budget, wanted in (9.3, [0, 0, 0, 0]), (10.4, [1, 1, 0, 0]), (16.3, [1, 2, 0, 0]):
        assert list(costed.within(budget).next(log.keep_gold(np.arange(4) == 3)).wanted) == wanted
    write_folder(tmp_path, plan.files())
    with pytest.raises(bc.InputError, match="cannot send a task to a judge"):
        bc.processes.run(tmp_path, "http://127.0.0.1:1", 1)


def test_prices_by_name(judged):
    costs = priced(judged[0].log, 1, ["2", "c1=20"], ["0.1", "w[45]=0.5", "w5=1"], None, NO_FEES)
    assert (costs.error, costs.stakes) == (2, (1, 10))
    assert costs.judges == {"w3": 0.1, "w4": 0.5, "w5": 1, "w6": 0.1}
    assert priced(judged[0].log, 1, {"c0": 3, "c1": 3}, None, None, NO_FEES).stakes == ()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"accuracy": 95}, "0.95 or 95%"),
        ({"accuracy": "nan"}, "0.95 or 95%"),
        ({"budget": "lots"}, "the budget"),
        ({"budget": 599, "candidates": [Contest(1)]}, "600 tasks, which cost at least 600 votes"),
        ({"rounds": 0}, "`rounds`"),
        ({"tasks": 2.5}, "`tasks`"),
        ({"rounds": 1, "candidates": [BeatByK(2, 9)]}, "more rounds"),
        ({"error_cost": {"spam": 5, "*": 1}}, "no class 'spam'"),
        ({"error_cost": "c0=5"}, "'c1', 'c2' must have a cost"),
        ({"error_cost": ["c0=0", "1"]}, "more than 0"),
        ({"error_cost": ["1", "2"]}, "twice"),
        ({"judge_cost": 1}, "no judges"),
    ],
)
def test_a_request_that_cannot_be_met_gets_its_cause(fit, options, cause):
    with pytest.raises(bc.InputError, match=cause):
        choose(fit, **options)
