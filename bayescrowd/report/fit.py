"""The reports on a fit, and on its estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import singledispatch

from bayescrowd.estimates import Estimates, estimate
from bayescrowd.inference import Fit, Fitted, FormFit, KindFit
from bayescrowd.logs.batches.log import SIMULATED
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report import (
    agreement,
    basis,
    content,
    groups,
    judges,
    labels,
    shares,
    standing,
    trust,
    workers,
)
from bayescrowd.report.kinds import estimates as kind_estimates
from bayescrowd.report.kinds import results
from bayescrowd.report.page import Figure, Section, Text, table

QUESTIONS_SHOWN = 4


def sections(fit: Fitted | FormFit, found: Estimates | None = None) -> list[Section]:
    if isinstance(fit, FormFit):
        return of_form(fit)
    found = found or estimate(fit)
    first, overall, last = _of_the_kind(fit, found)
    people = [] if fit.whole.judge.all() else [workers.section(fit.by_votes)]
    warnings = [SIMULATED] * (SIMULATED in fit.whole.outline.notes) + [*map(str, fit.warnings)]
    checks = trust.check_steps(found)
    blocks = [*[Text(trust.what_a_check_gives(found))] * bool(checks), *first.blocks]
    return [
        replace(first, blocks=blocks, warnings=warnings, steps=[*checks, *first.steps]),
        # What is decided about people and judges comes before it among the figures.
        replace(overall, figures=()) if people and len(first.figures) > 1 else overall,
        *([content.section(fit.content_effect)] if fit.content_effect else []),
        *standing.sections(found),
        *people,
        *([judges.section(fit.by_votes)] if fit.whole.judge.any() else []),
        last,
    ]


@singledispatch
def _of_the_kind(fit: Fitted, found: Estimates) -> list[Section]:
    """Each task's result, the figures over all tasks, and the method."""
    raise NotImplementedError


@_of_the_kind.register
def _of_classes(fit: Fit, found: Estimates) -> list[Section]:
    return [labels.section(fit, found), shares.section(found), basis.section(fit, found)]


@_of_the_kind.register
def _of_other_kinds(fit: KindFit, found: Estimates) -> list[Section]:
    return [results.section(fit), kind_estimates.section(found), basis.of_other_kinds(fit)]


def of_form(form: FormFit, found: Mapping[str, Estimates] | None = None) -> list[Section]:
    """The workers over the whole form, and then each question without the section on its own workers."""
    parts = [_of_all_questions(form)]
    for name, fit in form.fits.items():
        own = sections(fit, found[name] if found else None)
        own = [part for part in own if part.title not in (workers.TITLE, basis.TITLE)]
        where = Text(f"This question has {fit.log}. Its files are in `{form.folders[name]}`.")
        own[0] = replace(own[0], blocks=[where, *own[0].blocks])
        parts += [_of_question(shorten(name, 40), part, first=part is own[0]) for part in own]
    return parts


def _of_question(name: str, part: Section, first: bool) -> Section:
    return replace(
        part,
        title=f"{name}: {part.title.lower()}",
        figures=[replace(figure, label=f"{figure.label}, in {name!r}") for figure in part.figures[:first]],
        steps=(),
        warnings=[f"In {name!r}: {warning}" for warning in part.warnings],
    )


def _of_all_questions(form: FormFit) -> Section:
    is_person = form.workers["kind"] == "person"
    people = form.workers[is_person]
    counts = people["flag"][people["flag"] != ""].value_counts()
    marks = ", ".join(f"{count:,} marked `{flag}`" for flag, count in counts.items()) or "none has a mark"
    columns = {"worker": ("Worker", ""), "votes": ("Answers", ","), "skill": ("Skill", "z.2f")}
    columns |= {f"{name}.skill": (shorten(name, 20), "z.2f") for name in list(form.fits)[:QUESTIONS_SHOWN]}
    columns |= {"flag": ("Mark", "")}
    caption = "Skill is 0 for guessing and 1 for perfect work: over all her answers, and on each question."
    answered = f"answered {counted(len(form.fits), 'question')}"
    return Section(
        workers.TITLE,
        f"{counted(len(people), 'worker')} {answered} ({marks}). Each has one row in `workers.csv`.",
        [table("The least skilled", people.sort_values("skill"), columns, caption, most=10)],
        [Figure(f"{len(people):,}", f"workers {answered}", marks)],
        [
            "Use the answers in `labels.csv`. For a check, see the `check.csv` of each question under `questions`.",
            *workers.roster_steps(form.decisions[is_person]),
        ],
    )


def of_estimates(found: Estimates) -> list[Section]:
    overall = (
        [shares.section(found), labels.of_estimates(found)]
        if "accuracy" in found.quantities
        else [kind_estimates.section(found)]
    )
    steps: Sequence[str] = [
        *trust.check_steps(found, beside=False),
        "Quote each figure in `estimates.csv` with its range, which is in `low` and `high`.",
    ]
    first = replace(overall[0], steps=steps, warnings=[*map(str, found.warnings)])
    return [
        first,
        *groups.sections(found),
        *standing.sections(found),
        *overall[1:],
        *agreement.sections(found),
    ]
