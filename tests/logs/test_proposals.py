"""What is proposed where a file does not say how to read it, and what one odd cell may change."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.logs import ChoiceError, read
from bayescrowd.messages.errors import InputError

ROWS = np.arange(60)


def counts(log):
    return len(log.task), len(log.workers), len(log.tasks)


def three_a_task(label, **more):
    return pd.DataFrame({"task": ROWS // 3, "worker": ROWS % 3, "label": label, **more})


def with_cell(values, text):
    return [text if row == 4 else str(value) for row, value in enumerate(values)]


class TestProposals:
    def test_a_judges_scores_are_never_part_of_the_task(self):
        table = pd.DataFrame({"question_id": ROWS // 3, "score": ROWS % 7, "system": ROWS % 3, "judge": "m"})
        with pytest.raises(ChoiceError) as raised:
            read(table)
        assert raised.value.readings[0] == {"task": ["question_id", "system"]}
        assert "score" not in str(raised.value.readings)
        assert "60 votes by 1 worker on 60 tasks" in str(raised.value)
        assert "task '0|0', worker 'm': '0'" in str(raised.value)

    def test_a_row_of_averages_is_no_task(self, offered):
        marks = pd.DataFrame({f"rater{at}": [*ROWS % 5, 2.03] for at in range(3)})
        table = marks.assign(task=[*map(str, ROWS), "Average"])
        assert offered(table) == [{"where": ["task!=Average"]}]

    def test_scores_that_are_close_but_seldom_equal_are_workers(self):
        noise = np.random.default_rng(0).normal(0, 2, (4, 60))
        scores = pd.DataFrame(dict(zip(["JB", "KL", "MN", "OP"], (ROWS / 6 + noise).round(), strict=True)))
        assert counts(read(scores.assign(task=ROWS))) == (240, 4, 60)

    def test_a_table_of_something_else_gets_no_proposal(self):
        with pytest.raises(InputError) as raised:
            read(
                pd.DataFrame(
                    {"city": ROWS % 9 + 20, "p": ROWS % 2, "q": ROWS // 2 % 2, "r": list("xyz") * 20}
                )
            )
        assert not isinstance(raised.value, ChoiceError)

    @pytest.mark.parametrize("total", [5, ROWS[:12] % 3 + 4])
    def test_counts_are_no_workers(self, total):
        spam = ROWS[:12] * 3 % 5
        table = pd.DataFrame({"item": ROWS[:12], "spam": spam, "ham": total - spam})
        with pytest.raises(InputError, match="counts of votes"):
            read(table)
        assert counts(read(table, label=["spam", "ham"])) == (24, 2, 12)

    @pytest.mark.parametrize("options", [{}, {"label": "fluent*"}])
    def test_an_id_for_each_workers_slot_is_no_task(self, offered, options):
        people = ROWS[:18]
        table = {"task_id": people, "prolific_pid": people}
        for place in range(4):
            table[f"system{place}"] = people // 3 % 2
            table[f"text{place}"] = [f"text {place} of list {each // 3}" for each in people]
            table[f"fluent{place}"] = (people + place) % 4 > 0
        table = pd.DataFrame(table).assign(copy=lambda rows: list(map(str, rows.to_dict("records"))))
        (reading,) = offered(table, **options)
        assert options | reading == {"label": "fluent*", "task": ["text*"]}
        assert counts(read(table, **options, **reading)) == (72, 18, 24)

    def test_lists_under_several_keys_are_not_multiplied(self, put, offered, votes):
        def reviews(number):
            return {"all": [{"worker": who, "mark": (number + who) % 3} for who in range(2 + number % 2)]}

        path = put(
            "a", [{"id": row, "parts": {key: reviews(row + key) for key in range(4)}} for row in range(3)]
        )
        paths = {"worker": "parts.*.all.worker", "label": "parts.*.all.mark"}
        assert offered(path) == [{"task": ["id", "*"], **paths}]
        assert offered(path, task="id", **paths) == [{"task": ["*"]}]
        found = votes(read(path, task=["id", "*"], **paths))
        assert (len(found), found["2|1", "2"]) == (30, "2")


class TestOneOddCell:
    SLIDER = ROWS // 3 * 4 + ROWS % 3 + 9

    def test_a_spreadsheets_error_among_ratings(self):
        log = read(three_a_task(with_cell(self.SLIDER, "#VALUE!")))
        assert (log.answers, len(log.task), "'#VALUE!'" in " ".join(log.notes)) == ("ratings", 59, True)

    @pytest.mark.parametrize("ratings", [SLIDER, SLIDER / 8])
    def test_a_word_among_ratings(self, offered, ratings):
        table = three_a_task(with_cell(ratings, "unsure"))
        assert offered(table) == [{"missing": ["unsure"]}]
        assert read(table, missing="unsure").answers == "ratings"

    def test_two_choices_among_classes(self):
        log = read(three_a_task(with_cell(["cat", "dog"] * 30, "cat;dog")))
        assert (log.answers, "Only one vote is for 'cat;dog'" in " ".join(log.notes)) == ("classes", True)

    def test_two_choices_in_a_workers_column(self):
        pets = ["cat", "dog", "dog"] * 20
        log = read(pd.DataFrame({"item": ROWS, "ann": pets, "bob": pets, "cy": with_cell(pets, "cat, dog")}))
        assert counts(log) == (180, 3, 60)

    def test_a_slip_in_an_input(self):
        systems = np.where(ROWS // 3 % 2, "old", "new")
        log = read(three_a_task(ROWS % 2, system=with_cell(systems, "Old")))
        assert log.inputs["system"].tolist() == ["new", "old"] * 10
        assert "'1' has 'Old' beside 'old'" in " ".join(log.notes)

    def test_a_column_that_is_no_input_is_named(self):
        assert "Kept 'device' with each vote" in " ".join(read(three_a_task(ROWS % 2, device=ROWS % 4)).notes)

    @pytest.mark.parametrize("text", ["late", "-3"])
    def test_a_slip_in_the_times_taken(self, text):
        log = read(three_a_task(ROWS % 2, seconds=with_cell(ROWS, text)))
        assert np.flatnonzero(log.details["seconds"].isna()).tolist() == [4]
        assert f"'{text}' in the column 'seconds'" in " ".join(log.notes)


@pytest.mark.parametrize("options", [{"time": "k*"}, {"gold": "k*"}, {"gold": "z*"}, {"where": "k*=1"}])
def test_a_pattern_that_cannot_apply_is_not_ignored(options):
    with pytest.raises(InputError, match=r"[kz]\*"):
        read(three_a_task(ROWS % 2, k1=1, k2=0), **options)
