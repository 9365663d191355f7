"""The report on a whole analysis."""

from dataclasses import replace

from bayescrowd.analysis import Analysis, FormAnalysis, Missing
from bayescrowd.messages.options import option
from bayescrowd.report import agreement, fit, paper, rewards
from bayescrowd.report.bonuses import plan as bonus_plan
from bayescrowd.report.bonuses import states as bonus_states
from bayescrowd.report.page import Caution, Section
from bayescrowd.report.processes import choice as process_choice


def sections(analysis: Analysis | FormAnalysis) -> list[Section]:
    paid = [] if isinstance(analysis.rewards, Missing) else rewards.sections(analysis.rewards)
    if isinstance(analysis, FormAnalysis):
        return [*fit.of_form(analysis.fit, analysis.estimates), *paid]
    first, *results, method = fit.sections(analysis.fit, analysis.estimates)
    return [
        replace(first, warnings=[*first.warnings, *_unmet(analysis)]),
        *results,
        *paid,
        *_bonuses(analysis),
        *_next_batch(analysis),
        *agreement.sections(analysis.estimates),
        paper.section(analysis),
        method,
    ]


def _unmet(analysis: Analysis) -> list[str]:
    """A part that the log cannot support is left out in silence, unless it was asked for."""
    parts = {
        "rewards": analysis.rewards,
        "bonus schedule": analysis.plan,
        "plan for the next batch": analysis.process,
    }
    return [
        f"You get no {name}. {part.why}"
        for name, part in parts.items()
        if isinstance(part, Missing) and part.asked
    ]


def _bonuses(analysis: Analysis) -> list[Section]:
    states = analysis.states
    # With no offers to compare, states give no decision. Who is declining is said of the workers.
    if isinstance(states, Missing) or len(states.model.levels) == 1:
        return []
    (fitted,) = bonus_states.sections(states)
    if not isinstance(analysis.plan, Missing):
        planned = bonus_plan.sections(analysis.plan, states=False, file="bonus/schedule.json")
        return [*(replace(part, figures=()) for part in planned), replace(fitted, figures=(), steps=())]
    step = f"For a bonus schedule, run again with {option('value_high')} and {option('bonus_cost')}."
    return [replace(fitted, figures=(), steps=[step] * (not states.obstacle))]


def _next_batch(analysis: Analysis) -> list[Section]:
    if isinstance(analysis.process, Missing):
        return []
    (part,) = process_choice.sections(analysis.process)
    part = replace(part, figures=(), steps=part.steps[-1:])
    if analysis.process.best is not None:
        return [part]
    # No process was chosen, so doubts about the forecasts change nothing that she is told to do.
    return [replace(part, warnings=(), blocks=[*map(Caution, part.warnings), *part.blocks])]
