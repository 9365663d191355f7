import bayescrowd as bc
from bayescrowd.report.rewards import sections
from tests.crowds import coin, simulate


def warnings(workers):
    fit = bc.fit(simulate([coin(0.8)] * workers, 200, 3).log, engine="map")
    return " ".join(sections(bc.rewards.compute(fit, budget=10))[0].warnings)


def test_the_report_says_when_luck_counts_for_much():
    assert "Luck counts" in warnings(workers=150)
    assert "Luck counts" not in warnings(workers=4)
