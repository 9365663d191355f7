import json

import pandas as pd
import pytest

import bayescrowd as bc

SAMPLES = {
    "ratings": ["sample_ratings.csv"],
    "pairs": ["sample_pairs.csv"],
    "several": ["sample_form.csv", "--label", "faults"],
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_command_works_or_says_in_one_line_that_it_does_not_apply(kind, project, cli, tmp_path):
    name, *options = SAMPLES[kind]
    log, fit = [project / "data" / name, *options], tmp_path / "fit"
    assert cli("analyze", *log, "--budget", 10, "--error-cost", 20, "--out", fit).status == 0
    assert json.loads((fit / "summary.json").read_text())["answers"] == kind
    assert pd.read_csv(fit / "payouts.csv")["amount"].sum() == pytest.approx(10)

    check = pd.read_csv(fit / "check.csv", dtype=str, keep_default_na=False)
    labels = pd.read_csv(fit / "labels.csv", keep_default_na=False).set_index("task")
    check.loc[:29, "gold"] = (
        labels["score" if kind == "ratings" else "label"][check["task"][:30]].astype(str).to_numpy()
    )
    check.to_csv(fit / "check.csv", index=False)
    for _ in range(2):
        assert cli("fit", *log, "--gold", fit / "check.csv", "--no-report", "--out", fit).status == 0
        assert bc.load(fit).gold_check()["tasks"] == (check["gold"] != "")[::-1].cummax().sum()

    for command in ["estimate"], ["roster"], ["process", "choose"], ["reward", "--rate", "0.1"]:
        assert cli(*command, fit, "--no-report", "--out", tmp_path / command[0]).status == 0
    assert set(pd.read_csv(tmp_path / "estimate" / "estimates.csv")["basis"]) == {"gold"}
    assert cli("check", fit, "--margin", 0.05, "--out", tmp_path / "more.csv").status == 0
    assert cli("label", fit, *log, "--out", tmp_path / "new.csv").status == 0
    assert len(pd.read_csv(tmp_path / "new.csv")) == len(labels)

    for command in (
        ["compare", *log],
        ["process", "choose", fit, "--accuracy", 0.9],
        ["fit", *log, "--model", "spammer"],
        ["fit", *log, "--engine", "gibbs"],
        ["fit", *log, "--prior", fit],
        ["reward", fit, "--budget", 5, "--mechanism", "trust"],
    ):
        refused = cli(*command, "--out", tmp_path / "refused")
        assert refused.status != 0
        assert "is only for classes" in refused.err.splitlines()[-1]


def test_a_form_has_one_row_and_one_payout_for_each_worker(project, cli, tmp_path):
    questions = ["--question", "topic", "--question", "quality=ratings", "--question", "faults"]
    (tmp_path / "gold.csv").write_text("task,gold\nt00,3.5\n")
    gold, out = f"quality={tmp_path / 'gold.csv'}", tmp_path / "form"
    form = project / "data" / "sample_form.csv"
    assert (
        cli(
            "analyze", form, *questions, "--gold", gold, "--engine", "map", "--budget", 12, "--out", out
        ).status
        == 0
    )
    workers, payouts = (
        pd.read_csv(out / name).set_index("worker") for name in ("workers.csv", "payouts.csv")
    )
    assert (len(workers), workers["votes"].sum(), len(payouts)) == (12, 900, 12)
    assert payouts["amount"].sum() == pytest.approx(12)
    assert payouts["amount"]["SIM00"] < 0.3
    assert pd.read_csv(out / "labels.csv")["quality.score"][0] == 3.5
    fits = bc.load(out).fits
    assert [fit.log.answers for fit in fits.values()] == ["classes", "ratings", "several"]
    assert [float(each) for each in bc.rewards.compute(out, 12).payouts["amount"]] == payouts[
        "amount"
    ].tolist()
    assert "one question at a time" in cli("estimate", out, "--out", tmp_path / "e").err
    assert (
        cli("estimate", out / "questions" / "2-quality", "--no-report", "--out", tmp_path / "e").status == 0
    )


def test_a_folder_of_parquet_ratings_is_not_taken_for_classes(project, tmp_path):
    pd.read_csv(project / "data" / "sample_ratings.csv").to_parquet(tmp_path / "0.parquet")
    with pytest.raises(bc.InputError, match="only classes are fitted in shards"):
        bc.read_shards(tmp_path)
    assert bc.fit(tmp_path).log.answers == "ratings"


def test_a_new_fit_does_not_turn_the_skipped_rows_of_a_check_into_answers(project, cli, tmp_path):
    name, *options = SAMPLES["several"]
    command = "fit", project / "data" / name, *options, "--no-report", "--out", tmp_path
    assert cli(*command).status == 0
    check = pd.read_csv(tmp_path / "check.csv", dtype=str, keep_default_na=False)
    check.loc[[0, 30], "gold"] = "none"
    check.to_csv(tmp_path / "check.csv", index=False)
    typed = (tmp_path / "check.csv").read_bytes()
    assert cli(*command).status == 0
    assert pd.read_csv(tmp_path / "check.csv")["gold"].isna().all()
    assert (tmp_path / "check.old-1.csv").read_bytes() == typed
