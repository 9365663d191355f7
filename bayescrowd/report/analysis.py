"""The report on a whole analysis."""

from bayescrowd.analysis import UNPAID, Analysis, FormAnalysis, Missing
from bayescrowd.report import estimates, fit, rewards
from bayescrowd.report.bonuses import plan as bonus_plan
from bayescrowd.report.bonuses import states as bonus_states
from bayescrowd.report.page import Section
from bayescrowd.report.processes import choice as process_choice


def sections(analysis: Analysis | FormAnalysis) -> list[Section]:
    paid = _rewards(analysis)
    if isinstance(analysis, FormAnalysis):
        folder = next(iter(analysis.fit.folders.values()))
        rest = (
            "`bonus fit` and `process choose` take one question at a time: give them its folder, such as "
            f"`{folder}`."
        )
        return [
            *fit.of_form(analysis.fit, analysis.estimates),
            *paid,
            Section("Bonuses and the next batch", rest),
        ]
    *results, method = fit.sections(analysis.fit, analysis.estimates)
    process = analysis.process
    return [
        *results,
        *estimates.agreement(analysis.estimates),
        *paid,
        *_bonuses(analysis),
        *(
            [Section("Next batch", process.why)]
            if isinstance(process, Missing)
            else process_choice.sections(process)
        ),
        method,
    ]


def _rewards(analysis: Analysis | FormAnalysis) -> list[Section]:
    if analysis.rewards is UNPAID:
        return []
    if isinstance(analysis.rewards, Missing):
        return [Section("Rewards", analysis.rewards.why)]
    return rewards.sections(analysis.rewards)


def _bonuses(analysis: Analysis) -> list[Section]:
    states = analysis.states
    plan = analysis.plan
    if analysis.fit.whole.judge.all():
        return []
    if isinstance(states, Missing):
        return [Section("Bonuses", states.why)]
    # With no offers to compare, states give no decision. Who is declining is said of the workers.
    if len(states.model.levels) == 1:
        return [Section("Bonuses", states.obstacle)]
    rest = (
        [Section("Bonuses", plan.why)]
        if isinstance(plan, Missing)
        else bonus_plan.sections(plan, states=False)
    )
    return [*bonus_states.sections(states), *rest]
