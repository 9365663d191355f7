"""Reading the next batch as the last one was read."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.files.storage import write_folder
from bayescrowd.logs import read, read_shards, store, tidy
from bayescrowd.logs.sharded import log as sharded_log
from bayescrowd.messages.errors import InputError

OPTIONS = {"task": "photo", "worker": "who", "label": "says", "missing": "pass", "where": "round=main"}


@pytest.fixture
def batch(samples):
    table = pd.read_csv(samples / "long.csv").set_axis(["photo", "who", "says"], axis=1).assign(round="main")
    table.loc[0, "says"] = "pass"
    table.loc[1, "round"] = "trial"
    return table


def test_options_are_kept_and_later_ones_go_before_them(batch, assert_same):
    first = read(batch, **OPTIONS)
    assert len(first.task) == 46
    assert_same(read(batch, reading=first.reading), first)
    assert len(read(batch, reading=first.reading, where="round!=none").task) == 47


def test_the_kind_of_answer_is_kept_for_a_batch_that_would_not_show_it():
    rows = np.arange(90)
    table = pd.DataFrame({"task": rows // 3, "worker": rows % 3, "label": rows / 7})
    few = table[:6].assign(label=[1, 2, 2, 5, 5, 4])
    assert (read(few).answers, read(few, reading=read(table).reading).answers) == ("classes", "ratings")


def test_a_batch_may_lack_the_judges_the_gold_and_the_ignored_columns(batch):
    full = batch.assign(key="cat", email="x")
    first = read(full, **OPTIONS, judges="SIM4", gold="key", ignore="email")
    second = read(batch[batch["who"] != "SIM4"], reading=first.reading)
    assert (len(second.workers), second.judge.any(), second.has_gold.any()) == (3, False, False)
    assert read(full, reading=first.reading).has_gold.all()


def test_files_of_gold_belong_to_their_batch(samples):
    log = read(samples / "long.csv", gold=str(samples / "gold.csv"))
    assert (log.has_gold.any(), log.reading.gold) == (True, ())


def test_another_layout_is_refused_if_the_reading_was_asked_for(batch, votes):
    first = read(batch, **OPTIONS)
    with pytest.raises(InputError, match="no task column 'photo'"):
        read(tidy(first), reading=first.reading)
    assert votes(read(tidy(first), like=first.reading)) == votes(first)


def test_columns_that_were_found_are_checked_again(samples, offered):
    table = pd.read_csv(samples / "long.csv")
    finer = table.assign(question=table.index // 2)
    assert offered(finer, like=read(table).reading)[0] == {"task": ["item", "question"]}


def test_an_earlier_filter_that_leaves_nothing_says_so(batch):
    with pytest.raises(InputError, match="earlier batch"):
        read(batch.assign(round="second"), like=read(batch, **OPTIONS).reading)


def test_shards_keep_and_take_a_reading(batch, tmp_path):
    (tmp_path / "votes").mkdir()
    batch.to_parquet(tmp_path / "votes" / "0.parquet")
    first = read(batch, **OPTIONS)
    sharded = read_shards(tmp_path / "votes", reading=first.reading)
    write_folder(tmp_path / "fit", sharded_log.files(sharded))
    again = sharded_log.load(tmp_path / "fit")
    assert (again.votes, again.outline.reading) == (46, first.reading)


def test_a_reading_that_was_edited_badly_is_refused(batch, tmp_path):
    write_folder(tmp_path, store.files(read(batch, **OPTIONS)))
    for text, cause in (
        ('{"format": 1, "label": 3}', "is not a reading"),
        ('{"format": 1, "answers": "x"}', "takes"),
    ):
        (tmp_path / "reading.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            read(batch, reading=tmp_path)


def test_a_question_that_was_alone_is_taken_among_several(saved, votes):
    first = read(saved("HITId,WorkerId,Answer.pet", "H,a,cat", "H,b,dog"))
    second = saved("HITId,WorkerId,Answer.mood,Answer.pet", "I,a,sad,dog", "I,b,glad,cat")
    assert votes(read(second, like=first.reading)) == {("I", "a"): "dog", ("I", "b"): "cat"}


@pytest.mark.parametrize("options", [{}, {"label": "label"}])
def test_an_input_with_the_earlier_labels_name_is_no_vote(saved, votes, options):
    first = read(saved("task,worker,label", "1,a,cat", "1,b,dog"), **options)
    second = saved("HITId,WorkerId,Input.label,Answer.pet", "H,a,cat,dog", "I,a,dog,cat")
    assert votes(read(second, like=first.reading)) == {("H", "a"): "dog", ("I", "a"): "cat"}


def test_a_pattern_that_was_found_takes_no_more_columns_the_next_time(saved, votes):
    path = saved("HITId,WorkerId,Answer.q1,Answer.q2,Answer.q_comments", "H,a,x,y,nice", "H,b,x,x,")
    first = read(path)
    assert (first.reading.label, len(first.task)) == (("Answer.q*",), 4)
    assert votes(read(path, reading=first.reading)) == votes(first)
