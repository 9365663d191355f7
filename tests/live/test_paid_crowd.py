"""From a batch to a study, and from its end to payments."""

from decimal import Decimal
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.live import arrivals
from bayescrowd.platforms import prolific
from bayescrowd.rewards.mechanisms import MECHANISMS
from bayescrowd.web.standing import Standing
from tests.live.prolific import FEE, StudyServer
from tests.live.working import truth, work
from tests.payments.server import STUDY, TOKEN, error, participant, submission
from tests.web.servers import Served

URL = "https://labels.example.org"
TERMS = {"budget": 30, "vote_cost": "0.05", "session": 10}


@pytest.fixture
def server(monkeypatch, tmp_path):
    with StudyServer(38) as running:
        monkeypatch.setenv("PROLIFIC_URL", running.url)
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        monkeypatch.setenv("BAYESCROWD_LEDGER", str(tmp_path / "ledger.sqlite"))
        monkeypatch.setattr(prolific, "sleep", lambda seconds: None)
        yield running


def test_a_draft_fits_the_budget_and_is_made_once(make, server, cli):
    batch = make(200, **TERMS)
    first = cli("publish", batch.folder, "--url", URL)
    assert "the places cost $29.40" in first.out
    assert cli("publish", batch.folder, "--url", URL + "/").status == 0
    (draft,) = server.drafts
    assert (draft["reward"], draft["total_available_places"], draft["estimated_completion_time"]) == (
        50,
        42,
        3,
    )
    assert draft["external_study_url"].startswith(
        f"{URL}/{batch.book.job.path('workers')}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}"
    )
    assert "other" not in server.requests
    assert "has a study already" in cli("publish", batch.folder, "--url", "https://other.example.org").err


def test_a_draft_whose_reply_was_lost_is_found_again(make, server):
    batch = make(**TERMS)
    server.on("draft", lambda serve: serve() and None)
    with pytest.raises(bc.InputError, match="no reply"):
        batch.publish(URL)
    draft = batch.publish(URL)
    assert draft.study == STUDY
    assert [each["completion_codes"] for each in server.drafts] == [draft.settings["completion_codes"]]


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        (
            TERMS | {"vote_cost": "0.02"},
            {},
            r"\$4.00 an hour, and Prolific's minimum is \$8.00. Make the batch with \$0.04",
        ),
        (TERMS, {"places": 50}, "room for 42 places"),
        (TERMS, {"url": "http://labels.example.org"}, "https address"),
        ({}, {}, "vote_cost"),
        (TERMS | {"simulated": True}, {}, "simulated"),
    ],
)
def test_a_study_that_cannot_be_right_is_not_made(make, server, terms, options, message):
    with pytest.raises(bc.InputError, match=message):
        make(**terms).publish(**{"url": URL} | options)
    assert not server.drafts


def test_without_a_token_it_says_what_to_enter(make, cli):
    batch = make(**TERMS)
    first, again = (cli("publish", batch.folder, "--url", URL).out for _ in range(2))
    assert first == again
    assert all(
        words in first for words in ("no study was made", "SESSION_ID", "$0.50, which is $10.00 an hour")
    )


def test_a_returned_submission_frees_its_task_and_its_place(make, server):
    batch = make(60, **TERMS | {"budget": "1.50"})
    batch.publish(URL)
    names = list(map(participant, range(3)))
    for name in names:
        arrivals.seat(batch.work, name, submission(name))
    assert [worker.name for worker in batch.book.history.arrivals] == names[:2]
    batch.answer(batch.next(names[0]).id, "yes")
    batch.next(names[0])
    server.statuses[names[0]] = "RETURNED"
    arrivals.take_news(batch.work, *arrivals.news_of(STUDY))
    assert not batch.book.history.live
    assert batch.work.budget.promised == Decimal("0.55") * Decimal("1.4")
    assert arrivals.has_place(batch.work, batch.work.named(names[2]))
    assert "$0.05" in Standing(batch.work).unpaid[0]["words"]
    assert arrivals.places_to_add(batch.work) == 0
    batch.set_budget(30)
    # Sixty tasks, less the ten of the one at work and those of the one place that is open.
    assert arrivals.places_to_add(batch.work) == 4


def test_without_a_token_one_who_leaves_early_is_paid_for_her_answers(make, later):
    batch = make(**TERMS)
    batch.publish(URL, study=STUDY)
    for name, answers in ("finishes", 10), ("leaves", 6):
        arrivals.seat(batch.work, name, "")
        for _ in range(answers):
            given = batch.next(name)
            batch.answer(given.id, truth(given.task))
        batch.next(name)
    assert batch.close().working == 1
    later(11)
    closing = batch.close()
    paid = closing.payouts.set_index("worker")[["amount", "paid_by_platform"]].astype(float)
    assert paid.to_dict("index") == {
        "finishes": {"amount": 0, "paid_by_platform": 0.5},
        "leaves": {"amount": 0.3, "paid_by_platform": 0},
    }
    assert closing.working == 0
    assert "Left before the end. Closing puts $0.30" in Standing(batch.work).unpaid[1]["words"]
    assert "unvoted-tasks" in [each.code for each in closing.analysis.fit.warnings]


def test_forty_participants_get_exactly_what_their_pages_promised(make, server, cli):
    terms = TERMS | {"budget": 50, "value_high": "0.15", "bonus_cost": "0.03"}
    batch = make(120, gold={task: truth(task) for task in range(9)}, **terms)
    assert cli("publish", batch.folder, "--url", URL).status == 0
    code = server.drafts[0]["completion_codes"][0]["code"]
    rng = np.random.default_rng(0)
    promised = {}
    offers = []
    with Served(batch.folder, batch.folder) as served:
        assert urlsplit(server.drafts[0]["external_study_url"]).path == urlsplit(served.links["workers"]).path
        assert (
            "Finishing pays $0.50. If you leave early, each answer pays $0.05."
            in served.client.get(served.links["workers"]).text
        )

        def visit(name, answers):
            who = {"worker": name, "submission": submission(name)}
            for _ in range(answers):
                task = served.post("next", **who).json()
                number = int(task["inputs"]["text"].split()[1])
                label = truth(number + (rng.random() > 0.85))
                assert served.post("answer", assignment=task["assignment"], label=label).json()["paid"]
                offers.extend([(name, number, label)] * bool(task["offer"]))
            page = served.post("next", **who).json()
            promised[name] = Decimal(page["progress"]["earned"].lstrip("$"))
            return page

        for number, name in enumerate(server.people):
            if number == 20:
                visit(name, 4)
                served.kill()
                served.start()
                # Prolific is asked only when she first comes.
                server.meddle = lambda kind, serve: error(503, "Down")
                assert visit(name, 6)["code"] == code
                server.meddle = lambda kind, serve: serve()
            elif number % 9 == 4:
                assert "code" not in visit(name, 3)
                server.statuses[name] = "RETURNED" if number % 2 else "TIMED-OUT"
            else:
                assert visit(name, 10)["code"] == visit(name, 0)["code"] == code
                server.statuses[name] = "TIMED-OUT" if number == 7 else "AWAITING REVIEW"
        first = server.people[0]
        strangers = [
            (participant(90), submission(participant(90))),
            (participant(91), submission(first)),
            (first, ""),
        ]
        assert {served.post("next", worker=name, submission=own).status_code for name, own in strangers} == {
            403
        }
        assert "Closed" in served.dashboard(close="yes").text
    results = batch.folder / "results"
    assert cli("pay", results / "payouts.csv", "--study", STUDY, "--send").status == 0
    final = bc.load(results).by_votes.labels.set_index("task")
    for name, task, label in offers:
        promised[name] += Decimal("0.03") * (final["label"][task] == label or final["flag"][task] == "tie")
    by_prolific = {
        name: 50 * (server.statuses[name] in ("AWAITING REVIEW", "ACTIVE")) for name in server.people
    }
    got = {name: by_prolific[name] + sum(server.received().get(name, [])) for name in server.people}
    assert got == {name: 100 * amount for name, amount in promised.items()}
    assert len(offers) > 80
    assert sum(got.values()) * (1 + FEE) <= 5000
    assert len(pd.read_csv(results / "roster.csv")) == 38


def test_closing_again_adds_late_work_and_takes_nothing_back(make, cli):
    batch = make(30, budget=10, vote_cost="0.105", rewards=2, session=10)
    work(batch, workers=7, right=0.9)
    held = batch.next("late")
    assert "still held by 1 worker" in " ".join(cli("close", batch.folder, "--no-report").out.split())
    first = pd.read_csv(batch.folder / "results" / "payouts.csv").set_index("worker")
    assert first["reward"].sum() == pytest.approx(2)
    assert set(first["base_pay"]) == {1.05}
    batch.answer(held.id, "yes")
    assert batch.next("later") is None
    second = batch.close().payouts.set_index("worker")["amount"].astype(float)
    assert second.to_dict() == first["amount"].to_dict() | {"late": 0.1}


def test_promised_rewards_are_paid_even_if_nobody_met_another(make):
    batch = make(40, budget=4, vote_cost="0.05", rewards=1)
    for name in ("ada", "ada", "ada", "ben"):
        batch.answer(batch.next(name).id, "yes")
    assert batch.close().payouts["reward"].tolist() == [Decimal("0.75"), Decimal("0.25")]


def test_every_mechanism_pays_and_trust_links_each_worker_to_gold(make):
    batch = make(
        150, gold={task: truth(task) for task in range(24)}, mechanism="trust", max_votes=500, session=36
    )
    for wave in range(4):
        for turn in range(4 * 31):
            if assignment := batch.next(f"w{wave}{turn % 4}"):
                batch.answer(assignment.id, truth(assignment.task + (turn % 13 == 0)))
    fit = batch.fit
    assert (fit.log.details["route"] == "linked").sum() > 50
    for mechanism in MECHANISMS:
        shares = bc.rewards.compute(fit, 10, mechanism=mechanism).shares
        assert shares["score"].notna().all() or mechanism == "gold", mechanism
        assert shares["score"].mean() > 0.4, mechanism
