import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.files.storage import write_folder
from bayescrowd.processes import BeatByK, Contest, FunctionCrowd, Plan, Reply, Task


def batch(**tasks):
    rows = [(task, f"w{n}", label) for task, labels in tasks.items() for n, label in enumerate(labels)]
    return bc.read(pd.DataFrame(rows, columns=["task", "worker", "label"]))


def test_next_says_what_is_done_and_how_much_to_buy():
    decisions = Plan(("c", "b", "a"), BeatByK(2, 5)).next(
        batch(done="aa", tied="ab", near="bab", spent="abab")
    )
    assert decisions.set_index("task")[["decision", "wanted"]].T.to_dict("list") == {
        "done": ["stop", 0],
        "tied": ["more", 2],
        "near": ["more", 1],
        "spent": ["stop", 0],
    }
    assert list(decisions.label[:2]) == ["a", "b"]


def test_no_vote_is_wanted_that_could_not_change_a_majority():
    decisions = Plan(("a", "b"), Contest(5)).next(batch(one="aaa", two="aab", three="aa"))
    assert dict(zip(decisions.task, decisions.wanted, strict=True)) == {"one": 0, "two": 2, "three": 3}


def test_a_budget_is_spent_to_the_last_vote_and_no_further(choice, simulate, tmp_path):
    write_folder(tmp_path, choice.plan.within(130).files())
    plan, log = Plan.load(tmp_path), simulate(100, 12, seed=2)
    place, bought = np.tile(np.arange(12), 100), np.ones(100, int)
    first = plan.next(log.keep_votes(place < 1))
    assert first.confidence[first.wanted > 0].max() <= first.confidence[first.wanted == 0].min()
    for _ in range(3):
        bought += plan.next(log.keep_votes(place < bought[log.task])).wanted.to_numpy()
    assert bought.sum() == 130
    with pytest.raises(bc.InputError, match="price of a vote"):
        Plan(("a", "b"), Contest(3)).within(10)


def test_next_round_after_round_equals_running_the_process(choice, simulate):
    log = simulate(40, 12, seed=2)
    place, bought = np.tile(np.arange(12), 40), np.ones(40, int)
    for _ in range(12):
        decisions = choice.plan.next(log.keep_votes(place < bought[log.task]))
        bought = np.minimum(bought + decisions.wanted.to_numpy(), 12)

    def in_order(question):
        vote = 12 * int(question.task.name) + len(question.earlier)
        if len(question.earlier) < 12:
            return Reply(log.classes[log.label[vote]], log.workers[log.worker[vote]])
        return None

    crowd, rng = FunctionCrowd(in_order), np.random.default_rng(0)
    runs = [choice.best.run(crowd, Task(str(task), log.classes), rng) for task in range(40)]
    assert [(run.answer, run.cost) for run in runs] == list(zip(decisions.label, bought, strict=True))


def test_gold_is_never_read_and_control_tasks_need_nothing(choice, simulate):
    log = simulate(30, 1, seed=3)
    assert choice.plan.next(log).equals(choice.plan.next(log.keep_gold(np.zeros(30, bool))))
    assert set(choice.plan.next(replace(log, control=np.ones(30, bool))).decision) == {"stop"}


def test_a_stored_plan_decides_as_before(choice, simulate, tmp_path):
    write_folder(tmp_path, choice.files())
    plan, log = Plan.load(tmp_path), simulate(50, 2, seed=4)
    pd.testing.assert_frame_equal(plan.next(log), choice.plan.next(log))
    assert plan.at(30).process == choice.best
    assert plan.at(0).next(log).wanted.sum() == 0 < plan.at(1000).next(log).wanted.sum()


def test_a_rule_of_ones_own_loads_when_named(tmp_path):
    @dataclass(frozen=True)
    class Mine(Contest):
        pass

    write_folder(tmp_path, Plan(("a", "b"), Mine(3)).files())
    assert Plan.load(tmp_path, [Mine]).process == Mine(3)
    with pytest.raises(bc.InputError, match="not 'mine'"):
        Plan.load(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        {"format": 2},
        {"classes": 3},
        {"ranges": [{}]},
        {"process": {"kind": "until-sure"}},
        {"process": {"kind": "collect-decide"}},
        {"process": {"kind": "contest", "votes": "many"}},
    ],
)
def test_a_damaged_plan_is_refused(tmp_path, damage):
    document = Plan(("a", "b"), Contest(3)).files()["process.json"]
    (tmp_path / "process.json").write_text(json.dumps(document | damage))
    with pytest.raises(bc.InputError, match=r"process\.json"):
        Plan.load(tmp_path)


def test_an_unknown_label_is_refused():
    with pytest.raises(bc.InputError, match="'z' is not among"):
        Plan(("a", "b"), Contest(3)).next(batch(one="az"))
