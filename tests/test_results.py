import pandas as pd
import pytest

import bayescrowd as bc


def test_a_saved_result_is_what_the_next_step_reads(sample_fit, project, tmp_path):
    bc.rewards.compute(sample_fit, budget=5).save(tmp_path / "rewards")
    assert pd.read_csv(tmp_path / "rewards" / "payouts.csv")["amount"].sum() == pytest.approx(5)

    fitted = bc.bonuses.fit(project / "data" / "sample_sequences.csv", states=2)
    fitted.save(tmp_path / "states")
    plan = bc.bonuses.plan(tmp_path / "states", tasks=4, value_high=0.15, cost=0.05)
    plan.save(tmp_path / "plan")
    assert bc.bonuses.load_schedule(tmp_path / "plan").text() == plan.schedule.text()

    sample_fit.save(tmp_path / "fit")
    assert bc.rewards.compute(tmp_path / "fit", budget=5).total == 5
    with pytest.raises(bc.InputError, match="worker states"):
        bc.bonuses.plan(sample_fit, tasks=4, value_high=0.15, cost=0.05)
    with pytest.raises(bc.InputError, match="holds a fit"):
        fitted.save(tmp_path / "fit")
    assert bc.load(tmp_path / "fit").workers.equals(sample_fit.workers)


def test_a_fit_can_be_its_own_folders_prior(cli, sample_fit, project, tmp_path):
    sample_fit.save(tmp_path)
    command = "fit", project / "data" / "sample_batch.csv", "--prior", tmp_path, "--no-report"
    assert cli(*command, "--out", tmp_path).status == 0
    assert bc.load(tmp_path).earlier is not None
