"""The report on a fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatch

from bayescrowd.estimates import Estimates, estimate
from bayescrowd.inference import Fit, Fitted, FormFit, KindFit
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report import basis, content, estimates, judges, labels, standing, workers
from bayescrowd.report.kinds import estimates as kind_estimates
from bayescrowd.report.kinds import results
from bayescrowd.report.page import Section, Text, table


def sections(fit: Fitted | FormFit, found: Estimates | None = None) -> list[Section]:
    if isinstance(fit, FormFit):
        return of_form(fit)
    found = found or estimate(fit)
    *first, last = _results_and_basis(fit, found)
    return [
        *first,
        *([content.section(fit.content_effect)] if fit.content_effect else []),
        *standing.sections(found),
        *([] if fit.whole.judge.all() else [workers.section(fit.by_votes)]),
        *([judges.section(fit.by_votes)] if fit.whole.judge.any() else []),
        last,
    ]


@singledispatch
def _results_and_basis(fit: Fitted, found: Estimates) -> list[Section]:
    raise NotImplementedError


@_results_and_basis.register
def _of_classes(fit: Fit, found: Estimates) -> list[Section]:
    return [labels.section(fit, found), estimates.shares(found), basis.section(fit, found)]


@_results_and_basis.register
def _of_other_kinds(fit: KindFit, found: Estimates) -> list[Section]:
    decision = (
        f"All this rests on {fit.log}, fitted by expectation propagation, whose intervals are approximate."
    )
    return [
        results.section(fit),
        kind_estimates.overall(found),
        Section("Basis", decision, [*map(Text, fit.log.notes)]),
    ]


def of_form(form: FormFit, found: Mapping[str, Estimates] | None = None) -> list[Section]:
    """The workers over the whole form, and then each question without the section on its own workers."""
    people = form.workers[form.workers["kind"] == "person"]
    counts = people["flag"][people["flag"] != ""].value_counts()
    marks = ", ".join(f"{flag}: {count:,}" for flag, count in counts.items()) or "none has a mark"
    columns = {"worker": ("Worker", ""), "votes": ("Answers", ","), "skill": ("Skill", "z.2f")}
    columns |= {f"{name}.skill": (shorten(name, 20), "z.2f") for name in list(form.fits)[:4]} | {
        "flag": ("Mark", "")
    }
    caption = "Skill is 0 for guessing and 1 for perfect work: over all her answers, and on each question."
    decision = (
        f"{counted(len(people), 'worker')} answered {counted(len(form.fits), 'question')} ({marks}). Each "
        "has one row in `workers.csv`."
    )
    parts = [
        Section(
            "Workers",
            decision,
            [table("The least skilled", people.sort_values("skill"), columns, caption, most=10)],
        )
    ]
    for name, fit in form.fits.items():
        own = [
            part
            for part in sections(fit, found[name] if found else None)
            if part.title not in ("Workers", "Basis")
        ]
        where = Text(
            f"This question's files are in `{form.folders[name]}`, which other commands take as a fit. "
            f"It has {fit.log}."
        )
        own[0] = replace(own[0], blocks=[where, *own[0].blocks])
        parts += [replace(part, title=f"{shorten(name, 40)}: {part.title.lower()}") for part in own]
    return parts


def of_estimates(found: Estimates) -> list[Section]:
    own = estimates.sections(found) if "accuracy" in found.quantities else kind_estimates.sections(found)
    own[0] = replace(own[0], decision=" ".join([own[0].decision, *map(str, found.warnings)]))
    return [*own, *standing.sections(found)]
