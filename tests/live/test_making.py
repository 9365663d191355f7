"""Tables of tasks, and what is refused before a batch is made."""

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs.batches.question import Question

TASKS = pd.DataFrame({"id": ["a", "b", "c"], "text": ["one", "two", "three"]})
PAIRS = pd.DataFrame({"prompt": ["p", "q"], "left": "x", "right": "y", "left_text": "1", "right_text": "2"})


def test_right_answers_are_not_shown_and_may_be_the_gold(make):
    batch = make(TASKS.assign(Label=["yes", "", ""], truth="no", system="s"), gold="Label")
    assert batch.book.job.shown == ("text", "system")
    assert batch.log.gold.tolist() == [0, -1, -1]
    assert make(TASKS.assign(system="s"), show="text").book.job.shown == ("text",)


def test_a_column_of_gold_under_any_name_reaches_neither_workers_nor_the_model(make):
    batch = make(TASKS.assign(expert=["yes", "", ""]), gold="expert", content=None)
    assert list(batch.next("ann").inputs) == ["text"]
    assert list(batch.log.content) == ["text"]
    assert batch.log.gold.tolist() == [0, -1, -1]


def test_a_slip_in_closing_leaves_the_batch_open(make):
    batch = make(TASKS)
    with pytest.raises(bc.InputError, match="no mechanism 'postrior'"):
        batch.close(rewards=1, mechanism="postrior")
    assert batch.next("ann")


def test_a_budget_in_votes_is_not_taken_for_money(make):
    with pytest.raises(bc.InputError, match="counts votes"):
        make(TASKS).set_budget("12.50")


def test_instructions_that_are_no_text_are_named(cli, project, tmp_path):
    (tmp_path / "rules.pdf").write_bytes(b"%PDF-1.7")
    options = "--prompt", "?", "--instructions", tmp_path / "rules.pdf", "--port", 0, "--out", tmp_path / "b"
    assert "rules.pdf is not a text file" in cli("serve", project / "data" / "sample_tasks.csv", *options).err


def test_gold_finds_its_tasks_by_their_inputs_or_brings_its_own(make):
    gold = pd.DataFrame({"text": ["two", "nine"], "gold": ["no", "YES"]})
    log = make(TASKS, gold=gold).log
    assert log.inputs["text"].tolist() == ["one", "two", "three", "nine"]
    assert log.gold.tolist() == [-1, 1, -1, 0]


def test_a_pair_shows_its_texts_and_not_its_systems(make):
    batch = make(PAIRS, answers="pairs", gold=pd.DataFrame({"task": [1], "gold": ["y"]}))
    assert batch.book.job.shown == ("prompt", "left_text", "right_text")
    assert batch.book.tasks["gold"][0] == "right"


def test_many_items_are_joined_by_few_pairs(make):
    gold = pd.DataFrame({"left": ["item 7"], "right": ["item 3"], "gold": ["item 7"]})
    batch = make(pd.DataFrame({"name": [f"item {n}" for n in range(200)]}), answers="pairs", gold=gold)
    pairs = batch.book.tasks
    assert 2500 < len(pairs) <= 3001
    assert pd.concat([pairs["input.left"], pairs["input.right"]]).value_counts().min() > 20
    assert pairs.dropna(subset="gold")[["task", "gold"]].values.tolist() == [["item 7|item 3", "left"]]


@pytest.mark.parametrize(
    ("answers", "classes", "given", "stored"),
    [
        ("ratings", None, "4", "4"),
        ("ratings", "0,100", 37.5, "37.5"),
        ("ratings", "bad,fair,good", "Good", "3"),
        ("ratings", "-2,2", -2, "-2"),
        ("several", "cat,dog", ["Dog", "cat"], "cat|dog"),
        ("several", "cat,dog", "none", ""),
        ("classes", [0, 1], 1.0, "1"),
    ],
)
def test_an_answer_has_one_spelling(answers, classes, given, stored):
    assert Question.of(answers, classes).spelled(given) == stored


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        (TASKS[:0], {}, "from 1 to"),
        (TASKS.assign(id="a"), {}, "the id 'a' twice"),
        (TASKS.assign(id="a", worker="w"), {}, "looks like a log of votes"),
        (TASKS[["id"]], {}, "has only ids"),
        (TASKS.assign(text=["one", "", "x"]), {}, "'b' has nothing to show"),
        (TASKS.assign(text="../secret.png"), {}, "no file inside"),
        (TASKS, {"classes": None}, "name the answers"),
        (TASKS, {"classes": "yes,Yes"}, "all differ"),
        (TASKS, {"prompt": " "}, "must hold the question"),
        (TASKS, {"budget": 5}, "needs `vote_cost`"),
        (TASKS, {"budget": 5, "vote_cost": 1, "max_votes": 5}, "not both"),
        (TASKS, {"budget": 1, "vote_cost": 2}, "too little for one vote"),
        (TASKS, {"max_votes": 0}, "from 1 up"),
        (TASKS, {"accuracy": 90}, "between 0 and 1"),
        (TASKS, {"accuracy": 0.9, "answers": "several"}, "only for classes"),
        (TASKS, {"value_high": 1, "bonus_cost": 0.1}, "needs `session`"),
        (TASKS, {"mechanism": "trust"}, "needs known answers"),
        (TASKS, {"gold": {"a": "perhaps"}}, "gold of the task 'a'"),
        (TASKS, {"gold": {"z": "yes"}}, "that the table lacks"),
        (TASKS, {"gold": "exprt"}, "neither a file nor a column"),
        (TASKS, {"seed": -1}, "zero or more"),
        (TASKS, {"exit_url": "https://[x"}, "starts with https"),
        (TASKS, {"exit_url": "javascript:alert(1)"}, "starts with https"),
        (PAIRS.drop(columns="right_text"), {"answers": "pairs"}, "needs its twin"),
    ],
)
def test_a_slip_is_named_and_nothing_is_made(make, tmp_path, tasks, options, message):
    with pytest.raises(bc.InputError, match=message):
        make(tasks, **options)
    assert not list(tmp_path.iterdir())


def test_analyze_on_tasks_points_to_serve(cli, project, tmp_path):
    assert "bayescrowd serve" in cli("analyze", project / "data" / "sample_tasks.csv", "--out", tmp_path).err


def test_serve_neither_replaces_a_batch_nor_spoils_it(make, cli, project):
    folder = make().folder
    tasks = project / "data" / "sample_tasks.csv"
    assert "go on with" in cli("serve", tasks, "--prompt", "?", "--port", 0, "--out", folder).err
    assert "would spoil" in cli("serve", folder, "--port", 0, "--simulate").err
    assert "--budget cannot apply" in cli("serve", folder, "--port", 0, "--budget", 5).err
