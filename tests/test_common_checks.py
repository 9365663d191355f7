"""One set of checks for every kind of answer, model and storage. Each holds one feature against another."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import bayescrowd as bc
from bayescrowd.logs.sharded import partition
from bayescrowd.workers.verdicts import NOT_TRYING

TASKS = 400
QUICK = {"chains": 2, "draws": 40}


def troubled(votes, truth):
    """The votes with times and pay, a ring of two guessers, a worker of one answer, controls and a check."""
    rng = np.random.default_rng(0)
    shared = votes.drop_duplicates("task").head(200)
    shared = shared.assign(label=rng.permutation(votes["label"])[: len(shared)])
    constant = shared.assign(worker="constant", label=votes["label"].iloc[0]).tail(80)
    votes = pd.concat([votes, shared.assign(worker="ring 1"), shared.assign(worker="ring 2"), constant])
    number = votes["task"].str[1:].astype(int)
    return votes.assign(
        gold=truth.reindex(votes["task"]).where(number.to_numpy() < 70, "").to_numpy(),
        control=number < 20,
        time=pd.Timestamp("2026-01-01", tz="UTC")
        + pd.to_timedelta(rng.integers(900, size=len(votes)), "min"),
        seconds=rng.integers(5, 60, len(votes)),
        pay=0.05,
        system=np.where(number % 3, "new", "old"),
    ).rename(columns={"system": "input.system"})


def of_classes(classes, workers=16):
    made = bc.models.Confusion(crowd_sd=0.01, typical_skill=(0.75,)).simulate(
        TASKS, workers, classes, 4, seed=3
    )
    truth = pd.Series(np.array(made.log.classes)[made.truth], made.log.tasks)
    return troubled(bc.logs.tidy(made.log)[["task", "worker", "label"]], truth)


def of_model(model):
    """Gold is what a fit of the untroubled votes says."""
    log = model.simulate(tasks=TASKS, workers=16, votes=4, seed=3).log
    labels = bc.fit(log, **QUICK).labels.set_index("task")
    truth = labels["label"].replace("", "none") if "label" in labels else labels["score"].round(2).astype(str)
    votes = bc.logs.tidy(log).drop(columns=["answers", "classes"], errors="ignore")
    return troubled(votes, truth)


@dataclass(frozen=True, eq=False)
class Subject:
    votes: object
    model: object = "auto"
    reading: dict = field(default_factory=dict)

    def log(self, table=None):
        return bc.read(self.votes() if table is None else table, **self.reading)

    def fit(self, log=None, **options):
        return bc.fit(self.log() if log is None else log, self.model, **QUICK | options)


THREE = cache(lambda: of_classes(3))
CLASSES = {
    "default": Subject(THREE),
    "judges": Subject(
        lambda: THREE().replace({"worker": {"w01": "gpt-1", "w02": "gpt-2"}}), reading={"judges": "gpt*"}
    ),
    "many classes": Subject(cache(lambda: of_classes(60))),
    "own priors": Subject(THREE, bc.models.Confusion(consistency=10)),
    **{name: Subject(THREE, name) for name in bc.models.BUILT_IN},
}
OTHERS = {
    model.name: Subject(cache(lambda model=model: of_model(model())), reading={"answers": model.name})
    for model in (bc.models.RatingModel, bc.models.PairModel, bc.models.TickModel)
}
SUBJECTS = CLASSES | OTHERS


@cache
def fitted(name):
    return SUBJECTS[name].fit()


def results(fit):
    """All that a user acts on."""
    estimates = bc.estimate(fit, "system")
    rewards = bc.rewards.compute(fit, "100.00", minimum_wage=10)
    return {
        "labels": fit.labels,
        "workers": fit.workers,
        "review": fit.review,
        "check": bc.check(fit, margin=0.03),
        "estimates": estimates.table,
        "agreement": estimates.agreement,
        "shares": rewards.shares,
        "payouts": rewards.payouts.astype({"amount": float}),
        "offsets": rewards.offsets,
        "roster": bc.roster(fit).table,
        "warnings": pd.DataFrame({"code": [each.code for each in fit.warnings]}),
    }


@cache
def results_of(name):
    return results(fitted(name))


def assert_same(found, expected):
    for name, table in expected.items():
        # Gold's correction is found to within the optimiser's tolerance.
        assert_frame_equal(found[name], table, atol=1e-4, obj=name)


every_subject = pytest.mark.parametrize("name", SUBJECTS)
every_model = pytest.mark.parametrize("name", CLASSES)


@every_subject
def test_a_stored_fit_gives_the_same_results(name, tmp_path):
    fitted(name).save(tmp_path)
    assert_same(results(bc.load(tmp_path)), results_of(name))


@every_model
def test_shards_give_the_same_results(name, tmp_path, monkeypatch):
    monkeypatch.setattr(partition, "ROWS_A_SHARD", 800)
    subject = SUBJECTS[name]
    (tmp_path / "votes").mkdir()
    subject.votes().sample(frac=1, random_state=0).to_parquet(tmp_path / "votes" / "all.parquet")
    fit = subject.fit(bc.read_shards(tmp_path / "votes", **subject.reading))
    fit.save(tmp_path / "fit")
    assert len(fit.label_parts) == 3
    assert_same(results(bc.load(tmp_path / "fit")), results_of(name))
    xr.testing.assert_allclose(
        fit.posterior["posterior"].dataset, fitted(name).posterior["posterior"].dataset, atol=1e-4
    )


@every_subject
def test_the_names_of_workers_and_the_order_of_rows_change_nothing(name):
    subject = SUBJECTS[name]
    people = [each for each in subject.log().workers if not each.startswith("gpt")]
    others = dict(
        zip(people, np.random.default_rng(0).permutation([f"p{n}" for n in range(len(people))]), strict=True)
    )
    renamed = results(subject.fit(subject.log(subject.votes().replace({"worker": others})[::-1])))
    expected = results_of(name)
    assert_same(renamed, {table: expected[table] for table in ("labels", "estimates", "warnings")})
    for table, tolerance in (("workers", 1e-4), ("payouts", 0.0101)):
        found = renamed[table].set_index("worker").loc[list(others.values())].set_axis(people)
        wanted = expected[table].set_index("worker").loc[people].rename_axis(None)
        numbers = wanted.select_dtypes("number").columns
        assert_frame_equal(found[numbers], wanted[numbers], atol=tolerance, obj=table)
    assert sorted(renamed["roster"]["decision"]) == sorted(expected["roster"]["decision"])


@every_subject
def test_the_names_of_tasks_change_no_label_and_no_payout(name):
    subject = SUBJECTS[name]
    tasks = subject.log().tasks
    others = dict(zip(tasks, np.random.default_rng(0).permutation(tasks), strict=True))
    votes = subject.votes()
    fit = subject.fit(subject.log(votes.assign(task=votes["task"].map(others))))
    assert fit.belief[fit.log.tasks.get_indexer(others.values())] == pytest.approx(
        fitted(name).belief, abs=1e-3
    )
    paid = bc.rewards.compute(fit, "100.00", minimum_wage=10).payouts["amount"].astype(float)
    assert paid.tolist() == pytest.approx(results_of(name)["payouts"]["amount"].tolist(), abs=0.011)


@every_subject
def test_new_votes_are_labelled_as_the_fit_labelled_them(name):
    fit = fitted(name)
    column = "confidence" if "confidence" in fit.labels else "score"
    again = fit.label(fit.all_votes.in_memory)[column]
    # The other kinds propagate their beliefs again, to within the engine's tolerance.
    assert again.tolist() == pytest.approx(fit.labels[column].tolist(), abs=1e-9 if name in CLASSES else 0.05)


@every_subject
def test_flags_pay_and_the_roster_agree(name):
    found = results_of(name)
    people = found["roster"].merge(found["payouts"], on="worker").set_index("worker")
    assert people["flag"][["ring 1", "ring 2"]].tolist() == ["copies"] * 2
    assert people["decision"]["constant"] == "block"
    assert (people["decision"][people["flag"].isin(NOT_TRYING)] == "block").all()
    assert (people["amount"][people["decision"] == "invite"] > 0).all()
    assert people["amount"][["ring 1", "ring 2", "constant"]].sum() < 3
    assert people["amount"].sum() == pytest.approx(100)


@every_subject
def test_every_interval_holds_its_estimate(name):
    found = results_of(name)
    assert found["estimates"].eval("low <= estimate <= high").all()
    assert found["workers"].eval("skill_low <= skill_high").all()


@every_subject
def test_arviz_reads_the_posterior_and_gold_is_not_written_over_it(name):
    import arviz_stats

    fit = fitted(name)
    assert arviz_stats.summary(fit.posterior, kind="stats").index.str.startswith("skill").sum() == len(
        fit.workers
    )
    source = "corrected" if name in CLASSES else "posterior"
    assert fit.posterior[source]["skill"].mean(["chain", "draw"]).values == pytest.approx(
        fit.workers["skill"], abs=1e-5
    )
    if (
        name in CLASSES
        and "ability" in fit.posterior["posterior"]
        and "confusion" in fit.posterior["posterior"]
    ):
        sampled = fit.posterior["posterior"]
        trace = np.einsum("...kk->...", sampled["confusion"].values)
        assert sampled["skill"].values == pytest.approx((trace - 1) / 2, abs=1e-5)


@every_model
def test_the_engine_changes_no_label(name):
    fit = fitted(name)
    other = SUBJECTS[name].fit(engine="map" if fit.engine == "gibbs" else "gibbs", draws=10)
    assert_frame_equal(other.labels, fit.labels, check_exact=True)


@every_model
def test_a_fold_is_learned_as_the_fit_was(name, tmp_path):
    fitted(name).save(tmp_path)
    fit = bc.load(tmp_path)
    assert fit.labeller_from(np.ones(TASKS, bool)).label(fit.log) == pytest.approx(
        fit.probabilities, abs=1e-9
    )


@every_model
def test_a_process_labels_as_the_fit_does(name):
    fit = fitted(name)
    choice = bc.processes.choose(fit, 1, 50, candidates=[bc.processes.WeightedContest(4)])
    unknown = ~fit.log.has_gold
    decided = choice.plan.next(fit.log)[unknown]
    assert decided["confidence"].tolist() == pytest.approx(fit.labels["confidence"][unknown].tolist())
    assert decided["label"].tolist() == fit.labels["label"][unknown].tolist()


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("option", [{"new_workers": True}, {"rounds": 2}, {"accuracy": 0.9}])
def test_an_option_of_processes_is_used_or_refused(name, option):
    with pytest.raises(bc.InputError, match="only for classes"):
        bc.processes.choose(fitted(name), **option)


@every_subject
def test_a_gold_model_is_used_or_refused(name):
    options = {"gold_model": bc.models.GoldModel(weight=3), "draws": 10}
    if name in OTHERS:
        with pytest.raises(bc.InputError, match="only for classes"):
            SUBJECTS[name].fit(**options)
    else:
        assert np.abs(SUBJECTS[name].fit(**options).probabilities - fitted(name).probabilities).max() > 0.01


@pytest.mark.parametrize("name", ["default", "judges", "many classes"])
def test_the_aggregator_is_the_fit(name):
    log = SUBJECTS[name].log()
    votes = SUBJECTS[name].votes()[["task", "worker", "label"]]
    aggregator = bc.Aggregator(**SUBJECTS[name].reading).fit(votes)
    fit = bc.fit(SUBJECTS[name].log(votes))
    assert aggregator.labels_.tolist() == fit.labels["label"].tolist()
    assert aggregator.skills_[log.workers].tolist() == fit.workers["accuracy"].tolist()


def test_a_form_pays_the_mean_of_its_questions():
    form = bc.FormFit({name: fitted(name) for name in ("default", "ratings")})
    together = bc.rewards.compute(form).shares.set_index("worker")
    apart = [results_of(name)["shares"].set_index("worker") for name in form.fits]
    earned = sum(each["score"] * each["paid_votes"] for each in apart)
    assert (together["score"] * together["paid_votes"]).tolist() == pytest.approx(
        earned[together.index].tolist()
    )
