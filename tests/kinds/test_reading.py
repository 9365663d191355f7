import json

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs import ChoiceError, tidy
from bayescrowd.models import PairModel, RatingModel, TickModel


def votes(labels, **more):
    """Three workers a task."""
    rows = np.arange(len(labels))
    return pd.DataFrame(
        {"task": rows // 3, "worker": [f"w{row % 3}" for row in rows], "label": labels, **more}
    )


def given(log):
    return [log.classes[code] for code in log.label]


def studio(tmp_path, tasks):
    """`tasks` has each one's data, and the value of each annotation."""
    export = [
        {
            "id": number,
            "data": data,
            "annotations": [
                {"completed_by": who + 1, "result": [{"from_name": "q", "value": value}] * bool(value)}
                for who, value in enumerate(values)
            ],
        }
        for number, (data, values) in enumerate(tasks)
    ]
    (tmp_path / "export.json").write_text(json.dumps(export))
    return bc.read(tmp_path / "export.json")


def test_a_slider_is_ratings_even_if_most_answers_lie_on_its_end():
    rng = np.random.default_rng(0)
    assert bc.read(votes(rng.integers(0, 90, 900) * (rng.random(900) < 0.3))).answers == "ratings"


def test_small_whole_numbers_stay_classes_with_a_hint_only_if_errors_are_ordered():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.integers(1, 6, 200), 3)
    near = bc.read(votes((truth + rng.integers(-1, 2, 600)).clip(1, 5)))
    anywhere = bc.read(votes(np.where(rng.random(600) < 0.6, truth, rng.integers(1, 6, 600))))
    assert near.answers == anywhere.answers == "classes"
    assert ["ratings" in " ".join(log.notes) for log in (near, anywhere)] == [True, False]


def test_ratings_in_many_spellings_and_with_missing_answers():
    log = bc.read(
        votes(["4 - Agree", "4.0", "2,5", "NA", "Never (1)", "-99", "", "3", "?"]), answers="ratings"
    )
    assert given(log) == ["4", "4", "2.5", "1", "3"]
    assert given(bc.read(votes(["low", "High", "mid"]), answers="ratings", classes="low,mid,high")) == [
        "1",
        "3",
        "2",
    ]
    assert given(bc.read(votes([1, 0, 5.0]), answers="ratings", missing=0)) == ["1", "5"]
    with pytest.raises(bc.InputError, match="'good', but ratings are numbers"):
        bc.read(votes(["1", "2", "good"]), answers="ratings")


def test_gold_may_be_a_number_that_nobody_gave():
    log = bc.read(votes([1, 2, 3, 3, 4, 5]), answers="ratings", gold={1: 3.25})
    assert log.numbers[log.gold[1]] == 3.25
    assert log.numbers[log.label].tolist() == [1, 2, 3, 3, 4, 5]


@pytest.mark.parametrize(
    "spell",
    ["|".join, "; ".join, ",".join, " ".join, json.dumps, list, lambda ticks: json.dumps({"choices": ticks})],
)
def test_ticks_in_any_order_and_any_spelling(spell):
    ticks = [["red"], ["soft", "red"], [], ["soft"], ["red", "soft"], ["hot"], ["hot", "red"], ["red"], []]
    log = bc.read(votes([spell(each) for each in ticks]))
    assert log.answers == "several"
    assert given(log) == ["|".join(sorted(each)) for each in ticks]


def test_a_column_for_each_box():
    table = votes([""] * 3, tag_red=[1, 0, 0], tag_soft=[1, 1, 0], tag_hot=[0, 0, 0]).drop(columns="label")
    log = bc.read(table, label="tag_*", answers="several")
    assert (log.options, given(log)) == (("hot", "red", "soft"), ["red|soft", "soft", ""])


def test_blank_gold_is_no_ticks_only_above_the_last_answer_of_a_check():
    table = votes(["a|b", "a", "b"] * 4)
    check = pd.DataFrame({"task": [2, 0, 1, 3], "gold": ["", "b|a", "", ""]})
    log = bc.read(table, gold=check)
    assert [log.classes[code] if code >= 0 else None for code in log.gold] == ["a|b", None, "", None]
    assert bc.read(table, gold=check.assign(suggested="a", confidence=0.5)).has_gold.sum() == 1
    with pytest.raises(bc.InputError, match="'c', but the boxes are"):
        bc.read(table, gold={0: "a|c"})


PAIRS = pd.DataFrame(
    [
        ("u", "a", "b", "a"),
        ("v", "b", "a", "right"),
        ("w", "b", "a", "tie"),
        ("u", "b", "c", "c"),
        ("u", "b", "c", "left"),
    ],
    columns=["worker", "left", "right", "label"],
)


def test_a_pair_is_one_task_either_way_round_and_a_repeat_is_another():
    log = bc.read(PAIRS)
    assert log.tasks.tolist() == ["a|b", "b|c", "b|c#2"]
    assert log.inputs["left"].tolist() == ["b", "b", "b"]
    assert given(log) == ["right", "right", "tie", "right", "left"]
    assert log.swapped.tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    "gold", [{"a|b": "a"}, {"a|b": "right"}, pd.DataFrame({"left": ["a"], "right": ["b"], "gold": ["left"]})]
)
def test_gold_for_a_pair_holds_whichever_way_round(gold):
    assert bc.read(PAIRS, gold=gold).gold.tolist() == [2, -1, -1]


def test_an_answer_that_is_neither_item_is_refused():
    with pytest.raises(bc.InputError, match="'z', but the answer to a pair"):
        bc.read(PAIRS.assign(label=["a", "a", "z", "c", "c"]))


def test_an_arena_table_needs_no_task_and_no_worker():
    table = pd.DataFrame(
        {
            "model_a": list("xyxz"),
            "model_b": list("yxzy"),
            "winner": ["model_a", "model_a", "tie (bothbad)", "model_b"],
        }
    )
    log = bc.read(table)
    assert (len(log.tasks), log.items.tolist()) == (4, ["x", "y", "z"])
    assert sorted(bc.fit(log).labels["task"]) == ["x|y", "x|y#2", "x|z", "y|z"]
    flags = table.drop(columns="winner").assign(
        winner_model_a=[1, 1, 0, 0], winner_model_b=[0, 0, 0, 1], winner_tie=[0, 0, 1, 0]
    )
    assert given(bc.read(flags)) == given(log)


def test_left_or_right_between_texts_that_never_recur_stays_a_class():
    table = votes(["left", "right", "left"] * 9)
    assert bc.read(table.assign(left=table["task"] * 2, right=table["task"] * 2 + 1)).answers == "classes"


def test_label_studio_says_its_kinds(tmp_path):
    shown = [{"text1": one, "text2": other} for one, other in ("ab", "bc", "ca")]
    log = studio(tmp_path, [(data, [{"selected": "left"}, {"selected": "right"}]) for data in shown])
    assert (log.answers, log.inputs["left"].tolist(), given(log)) == (
        "pairs",
        list("abc"),
        ["left", "right"] * 3,
    )
    log = studio(tmp_path, [(data, [{"rating": 2}, {"rating": 5}]) for data in shown])
    assert (log.answers, log.classes) == ("ratings", ("2", "5"))
    log = studio(tmp_path, [(data, [{"choices": ["x", "y"]}, {"choices": ["y"]}, None]) for data in shown])
    assert given(log) == ["x|y", "y", ""] * 3


@pytest.mark.parametrize("model", [RatingModel(), PairModel(), TickModel()], ids=lambda model: model.name)
def test_a_tidy_table_reads_back(model, tmp_path):
    table = tidy(model.simulate(30, 6, 3).log)
    log = bc.read(table, gold=table[["task", "label"]][:1])
    tidy(log).to_csv(tmp_path / "votes.csv", index=False)
    again = bc.read(tmp_path / "votes.csv")
    assert (again.answers, again.has_gold.sum()) == (model.name, 1)
    pd.testing.assert_frame_equal(tidy(again), tidy(log))


def test_a_choice_between_two_named_classes_stays_a_class():
    table = votes(["cat", "dog", "owl"] * 4, option_1=["cat", "cat", "owl"] * 4, option_2="dog")
    assert bc.read(table).answers == "classes"


@pytest.mark.parametrize(("thousands", "point"), [(",", "."), (".", ","), (" ", "."), ("\u00a0", ",")])
def test_marks_between_thousands_do_not_part_boxes(thousands, point):
    numbers = (np.arange(45) // 2 * 131.25 + 500.01).round(2)
    log = bc.read(votes([f"{each:,.2f}".translate({44: thousands, 46: point}) for each in numbers]))
    assert log.numbers[log.label].tolist() == numbers.tolist()


def test_digits_around_a_comma_are_not_guessed_at():
    table = votes(["1", "2", "3", "1,2", "2,3", "1,3"])
    with pytest.raises(bc.InputError, match="answers"):
        bc.read(table)
    assert [given(bc.read(table, answers=kind))[3] for kind in ("ratings", "several")] == ["1.2", "1|2"]


def test_winners_and_losers_are_ranked():
    table = pd.DataFrame(
        [("a", "b"), ("b", "c"), ("a", "c")] * 20 + [("c", "a")], columns=["winner", "loser"]
    )
    fit = bc.fit(table)
    assert fit.items["item"].tolist() == ["a", "b", "c"]
    assert fit.beats("a", "c") > 0.99


def test_a_column_of_sliders_for_each_worker():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(rng.normal(0, 3, (20, 1)), 1, (20, 3)), columns=["rater1", "rater2", "rater3"]
    )
    log = bc.read(table.assign(task=range(20)))
    assert (len(log.task), len(log.workers)) == (60, 3)


def test_a_comma_in_a_boxs_name():
    table = votes(["Big, red", "Soft", "Big, red, Soft", "Hot, Big, red", "Soft, Hot", "Hot"])
    assert bc.read(table).options == ("Big, red", "Hot", "Soft")
    log = bc.read(table[2:3], answers="several", classes=["Big, red", "Soft", "Hot"])
    assert given(log) == ["Big, red|Soft"]


def winners(log):
    items = log.items[log.sides[log.label // 2, log.task]]
    return [None if label == "tie" else item for item, label in zip(items, given(log), strict=True)]


class TestItemsAndSides:
    @pytest.fixture
    def batch(self):
        hit = np.arange(18) // 3
        table = {
            "HITId": hit,
            "WorkerId": np.arange(18) % 3,
            "Answer.best": ["One 1", "One 2", "Neither one"] * 6,
        }
        for side, shift in ("a", 0), ("b", 1):
            table[f"Input.mood{side}"] = np.where(hit < 3 * shift, "sad", "glad")
            table[f"Input.maker{side}"] = np.array(list("xyz"))[(hit + shift) % 3]
            table[f"Input.text{side}"] = [f"text {side}{each}" for each in hit]
        return pd.DataFrame(table)

    def test_sides_are_proposed_and_the_systems_are_the_items(self, batch):
        with pytest.raises(ChoiceError) as raised:
            bc.read(batch, answers="pairs")
        assert raised.value.readings == [{"sides": "One 1,One 2,Neither one"}]
        log = bc.read(batch, **raised.value.readings[0])
        assert (len(log.task), winners(log)[:3]) == (18, ["x", "y", None])
        assert "items are in 'Input.makera', 'Input.makerb'" in " ".join(log.notes)

    def test_named_items_are_taken_unless_they_meet_themselves(self, batch):
        sides = ["One 2", "One 1", "Neither one"]
        assert winners(bc.read(batch, sides=sides, items="texta,textb"))[:2] == ["text b0", "text a0"]
        with pytest.raises(bc.InputError, match="lack two different items"):
            bc.read(batch, sides=sides, items="mooda,moodb")

    def test_two_sets_of_columns_that_may_be_the_items_are_a_question(self, batch):
        sad = batch["HITId"] % 2 == 0
        batch["Input.mooda"] = np.where(sad, "sad", "glad")
        batch["Input.moodb"] = np.where(sad, "glad", "sad")
        with pytest.raises(ChoiceError) as raised:
            bc.read(batch, sides="One 1,One 2,Neither one")
        assert {"items": "Input.makera,Input.makerb"} in raised.value.readings

    def test_sides_hold_for_gold_and_shut_out_the_usual_words(self):
        table = votes(["b", "a", "b"], left="x", right="y")
        log = bc.read(table, sides="b,a", gold={0: "b"})
        assert (winners(log), log.classes[log.gold[0]]) == (["x", "y", "x"], "left")
        with pytest.raises(bc.InputError, match="'2'"):
            bc.read(table.assign(label=[1, 0, 2]), sides=[1, 0])

    def test_items_whose_names_are_words_for_sides(self):
        table = votes([2, 2, 1], left=[2, 5, 7], right=[6, 6, 1]).assign(task=range(3))
        assert winners(bc.read(table, answers="pairs")) == ["6", "6", "7"]

    def test_several_pairs_in_a_row(self):
        table = pd.DataFrame([["H", "w", "x", "y", "z", "x", "a", "b"]])
        table.columns = [
            "HITId",
            "WorkerId",
            "Input.a1",
            "Input.b1",
            "Input.a2",
            "Input.b2",
            "Answer.q1",
            "Answer.q2",
        ]
        log = bc.read(table, items="a*,b*")
        assert (log.tasks.tolist(), winners(log)) == (["H|1", "H|2"], ["x", "x"])


class TestArenas:
    @pytest.fixture
    def table(self):
        rows = np.arange(24)
        turned = rows % 2 == 1
        return pd.DataFrame(
            {
                "question_id": [f"q{row // 2}" for row in rows],
                "model_a": np.where(turned, "new", "old"),
                "model_b": np.where(turned, "old", "new"),
                "winner": np.where(rows % 5, "model_a", "model_b"),
            }
        )

    def test_the_header_is_no_data_and_a_named_prompt_is_the_task(self, table, tmp_path):
        table.to_csv(tmp_path / "votes.csv", index=False)
        assert len(bc.read(tmp_path / "votes.csv").task) == 24
        log = bc.read(tmp_path / "votes.csv", task="question_id")
        assert (len(log.task), len(log.tasks)) == (24, 12)

    def test_a_judge_that_saw_both_orders_keeps_both(self, table):
        with pytest.raises(ChoiceError) as raised:
            bc.read(table.assign(judge="gpt"))
        assert raised.value.readings == [{"judges": "*"}]

    def test_an_item_in_another_spelling_is_named(self, table):
        table.loc[0, "model_a"] = "Old"
        assert "'old', 'Old' as different items" in " ".join(bc.read(table).notes)

    def test_two_games_in_a_row(self, table):
        games = table[::2].rename(columns={"winner": "g1"}).assign(g2=["model_b", "tie", "model_b"] * 4)
        with pytest.raises(ChoiceError) as raised:
            bc.read(games)
        log = bc.read(games, **raised.value.readings[0])
        assert (len(log.tasks), np.bincount(log.label).tolist()) == (12, [9, 4, 11])
