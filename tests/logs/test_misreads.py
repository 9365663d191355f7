"""Files that would give votes, but the wrong ones."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.files.storage import write_file
from bayescrowd.logs import read, tidy
from bayescrowd.messages.errors import InputError


def crowd_of(classes, tasks=30, workers=4, right=0.7):
    """Everyone votes on every task, and errs at random."""
    rng = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(tasks * workers), workers)
    truth, guess = rng.choice(classes, tasks)[task], rng.choice(classes, len(task))
    return pd.DataFrame(
        {
            "task": [f"t{each}" for each in task],
            "worker": [f"w{each}" for each in worker],
            "label": np.where(rng.random(len(task)) < right, truth, guess),
        }
    )


def under_the_header(table, *rows):
    return pd.concat([pd.DataFrame(rows, columns=table.columns), table])


class TestSpellings:
    def respelled(self, one, zero):
        table = crowd_of(["1", "0"])
        return table.assign(
            label=table["label"].mask(table["worker"] > "w1", table["label"].map({"1": one, "0": zero}))
        )

    def test_true_and_false_are_one_and_zero(self, put, tmp_path):
        table, clean = self.respelled("TRUE", "False"), read(crowd_of(["1", "0"]))
        for who, rows in table.groupby("worker"):
            put(f"{who}.csv", rows.drop(columns="worker"))
        for log in read(table), read(table, classes="false,true"), read(tmp_path, worker="filename"):
            np.testing.assert_array_equal(log.label, clean.label)

    def test_gold_may_be_written_the_other_way(self, gold):
        assert gold(read(crowd_of([0, 1]), gold={"t0": True, "t1": False})) == {"t0": "1", "t1": "0"}
        assert gold(read(crowd_of([False, True]), gold={"t0": 1})) == {"t0": "True"}

    def test_true_is_not_one_beside_other_numbers_or_if_both_are_listed(self):
        assert read(crowd_of(["1", "2", "True"])).classes == ("1", "2", "True")
        assert len(set(read(self.respelled("True", "False"), classes="0,1,False,True").label)) == 4

    def test_workers_with_no_class_in_common_are_refused(self):
        with pytest.raises(InputError, match=r"'no', 'yes'.*'0', '1'"):
            read(self.respelled("yes", "no"))
        assert len(read(self.respelled("yes", "no"), classes="yes,no,1,0").task) == 120


class TestFirstRows:
    @pytest.mark.parametrize(
        "rows",
        [
            [["ID of the item", "Your name", "cat or dog"]],
            [["example", "w0", "cat"]],
            [["Item", "Name", "Pick one"], ["e.g. t0", "w0", "cat"]],
        ],
    )
    def test_in_a_long_table(self, rows, offered, assert_same):
        table = under_the_header(crowd_of(["cat", "dog"]), *rows)
        without, kept = offered(table)
        assert_same(read(table, **without), read(crowd_of(["cat", "dog"])))
        assert len(read(table, **kept).task) == len(table)

    @pytest.mark.parametrize(("rows", "columns"), [("task", "worker"), ("worker", "task")])
    def test_in_a_wide_table(self, rows, columns, offered):
        wide = crowd_of(["1", "2"], 12, 12).pivot(index=rows, columns=columns, values="label").reset_index()
        assert offered(under_the_header(wide, ["x0", *["1 or 2"] * 12]))[0] == {"where": [f"{rows}!=x0"]}

    def test_in_each_workers_file(self, put, tmp_path, offered):
        for who, rows in crowd_of(["cat", "dog"]).groupby("worker"):
            put(f"{who}.csv", under_the_header(rows.drop(columns="worker"), ["item id", "choose one"]))
        assert offered(tmp_path, worker="filename")[0] == {"where": ["task!=item id"]}

    @pytest.mark.parametrize(
        "rows",
        [
            [["t99", "w9", "fish"]],
            [["warm up", "w0", "cat"]],
            [["warm up", "w0", "NA"]],
            [["attention check", who, "I read this"] for who in ("w0", "w1")],
        ],
    )
    def test_a_row_that_is_merely_unusual_is_read(self, rows):
        assert len(read(under_the_header(crowd_of(["cat", "dog"]), *rows)).task) >= 120


class TestFolders:
    @pytest.fixture
    def folder(self, put, tmp_path):
        def save(*names):
            for name, (_, rows) in zip(names, crowd_of(["cat", "dog"]).groupby("worker"), strict=True):
                put(f"{name}.csv", rows.drop(columns="worker"))
            return tmp_path

        return save

    @pytest.mark.parametrize("name", ["consensus", "Gold", "majority_vote", "final labels", "labels_truth"])
    def test_a_key_or_a_summary_is_no_worker(self, folder, name, offered):
        files = folder("labels_ann", "labels_bob", "labels_cy", name)
        (reading,) = offered(files)
        assert list(read(files, **reading).workers) == ["labels_ann", "labels_bob", "labels_cy"]

    def test_gold_that_the_shell_lists_with_the_workers(self, folder, offered):
        files = folder("ann", "bob", "cy", "gold")
        options = {"worker": "filename", "gold": files / "gold.csv"}
        assert offered(sorted(files.iterdir()), **options) == [{"where": ["filename!=gold"]}]
        assert len(read(files, **options).workers) == 3

    def test_such_words_in_workers_names(self, folder):
        files = folder("final_ann", "final_bob", "cy_final", "predictions")
        assert len(read(files, worker="filename", judges="predictions").workers) == 4


class TestSystems:
    def two_systems(self, table):
        number = table["task"].str[1:].astype(int)
        return table.assign(task=number // 2, system=np.where(number % 2, "A", "B"))

    @pytest.mark.parametrize("answers", [None, "ratings"])
    def test_a_few_repeats_that_a_column_parts(self, offered, answers):
        table = self.two_systems(crowd_of([1, 2, 3], tasks=4, workers=3))
        assert offered(table, answers=answers)[0] == {"task": ["task", "system"]}

    def test_a_column_that_divides_every_task_evenly(self, offered):
        table = self.two_systems(crowd_of([1, 2, 3], tasks=10, workers=3))
        table["worker"] = table.index % 7
        assert offered(table) == [{"task": ["task", "system"]}, {"task": ["task"]}]

    def test_enough_votes_clear_such_a_column(self):
        table = crowd_of([1, 2, 3], tasks=400, workers=6)
        assert len(read(table.assign(worker=table.index % 7, side=table.index % 2)).tasks) == 400


class TestNumbers:
    @pytest.mark.parametrize("classes", [25, 60, 300])
    def test_classes_that_workers_seldom_get_right(self, classes, assert_same, tmp_path):
        log = read(crowd_of(classes, tasks=300, right=0.4))
        assert log.answers == "classes"
        write_file(tmp_path / "votes.csv", tidy(log))
        assert_same(read(tmp_path / "votes.csv"), log)

    def test_ratings_miss_narrowly_and_can_still_be_taken_as_classes(self):
        table = crowd_of(60, tasks=100, right=1)
        table["label"] += np.random.default_rng(1).integers(6, size=len(table))
        assert (read(table).answers, read(table, answers="classes").answers) == ("ratings", "classes")
        assert list(bc.Aggregator().fit_predict_proba(table)) == sorted(set(table["label"]))

    def test_votes_that_show_neither_are_a_question(self, offered):
        for table in crowd_of(60, tasks=100, right=0), crowd_of(60, tasks=300, workers=1):
            assert offered(table) == [{"answers": "ratings"}, {"answers": "classes"}]

    def test_a_code_for_no_answer_is_not_taken_for_one_more_class(self):
        table = crowd_of(30, tasks=300, right=0.4)
        table.loc[::50, "label"] = -1
        with pytest.raises(InputError, match="'-1'"):
            read(table)
        assert len(read(table, missing=-1).classes) == 30
