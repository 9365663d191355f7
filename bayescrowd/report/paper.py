"""A paragraph and a table for the data section of a paper."""

from functools import singledispatch
from importlib.metadata import version

import pandas as pd

from bayescrowd.analysis import Analysis
from bayescrowd.inference import Fit, Fitted, PairFit
from bayescrowd.inference.kinds.ratings import RatingFit
from bayescrowd.inference.kinds.ticks import TickFit
from bayescrowd.logs.batches.log import SIMULATED
from bayescrowd.logs.voters import is_original
from bayescrowd.messages.words import counted
from bayescrowd.report.agreement import alpha_of
from bayescrowd.report.numbers import number_ends, percent, percent_ends
from bayescrowd.report.page import Section, Text, table
from bayescrowd.rewards import Rewards

# By how the paragraph cites them.
SOURCES = {
    "Dawid and Skene, 1979": (
        "Maximum likelihood estimation of observer error-rates using the EM algorithm. Applied Statistics 28(1)."
    ),
    "Hovy et al., 2013": "Learning whom to trust with MACE. NAACL-HLT.",
    "Li et al., 2019a": "Exploiting worker correlation for label aggregation in crowdsourcing. ICML.",
    "Li et al., 2019b": (
        "Truth inference at scale: a Bayesian model for adjudicating highly redundant crowd annotations. WWW."
    ),
    "Piech et al., 2013": "Tuned models of peer assessment in MOOCs. arXiv:1307.2579.",
    "Rao and Kupper, 1967": (
        "Ties in paired-comparison experiments: a generalization of the Bradley-Terry model. JASA 62(317)."
    ),
    "Angelopoulos et al., 2023": "Prediction-powered inference. Science 382.",
    "Krippendorff, 2004": "Content analysis: an introduction to its methodology, second edition. Sage.",
}
_PARTS = {
    "confusion": "a confusion matrix for each annotator (Dawid and Skene, 1979)",
    "spammer": "a model in which annotators either know or guess (Hovy et al., 2013)",
    "knowing": "a model in which annotators either know or guess (after Hovy et al., 2013)",
    "subtypes": "a model of clear and hard tasks (Li et al., 2019a)",
    "votes": "a weighted vote (Li et al., 2019b)",
    "proficiency": "a model with one ability for each annotator",
}

type _Said = tuple[str, dict[str, str]]
"""Sentences, and the rows of the table that go with them."""


def section(analysis: Analysis) -> Section:
    said = [_counts(analysis.fit), _agreement(analysis), _labelling(analysis), _pay(analysis)]
    paragraph = " ".join(words for words, _ in said if words)
    rows = pd.DataFrame([row for _, facts in said for row in facts.items()], columns=["what", "value"])
    cited = pd.DataFrame(
        {"source": [f"{name}. {title}" for name, title in SOURCES.items() if name in paragraph]}
    )
    sources = [table("Sources", cited, {"source": ("Cited above", "")})] * bool(len(cited))
    return Section(
        "For a paper",
        "This paragraph and table can go into a data section. Add how you recruited and instructed the annotators.",
        [
            Text(paragraph),
            table("The data", rows, {"what": ("Measure", ""), "value": ("Value", "")}),
            *sources,
        ],
    )


def _counts(fit: Fitted) -> _Said:
    log = fit.by_votes.whole
    census = log.census
    people = int((~log.judge & (census.worker_votes > 0)).sum())
    judges = int((log.judge & is_original(log.outline)).sum())
    voters = {"annotator": people, "model judge": judges}
    who = " and ".join(counted(count, noun) for noun, count in voters.items() if count)
    depth = census.real_votes / max(census.real_tasks, 1)
    controls = census.tasks - census.real_tasks
    words = "The annotators were simulated. " * (SIMULATED in log.outline.notes)
    words += (
        f"We collected {counted(census.real_votes, 'annotation')} of {counted(census.real_tasks, 'task')} from {who}, "
        f"a mean of {depth:.1f} for each task."
    )
    words += f" We also asked {counted(controls, 'control question')} with known answers." * bool(controls)
    counts = {
        "Tasks": census.real_tasks,
        "Annotations": census.real_votes,
        "Annotators": people,
        "Model judges": judges,
        "Control questions": controls,
    }
    facts = {name: f"{count:,}" for name, count in counts.items() if count}
    return words, facts | {"Annotations for each task": f"{depth:.1f}"}


def _agreement(analysis: Analysis) -> _Said:
    if (alpha := alpha_of(analysis.estimates)) is None:
        return "", {}
    level = alpha.statistic.removeprefix("krippendorff_alpha").lstrip("_") or "nominal"
    value = f"{alpha.estimate:z.2f}"
    ends = number_ends(alpha, "z.2f")
    words = f"Agreement was {value} by {level} alpha (Krippendorff, 2004), with a 90% interval of {ends}."
    return words, {"Krippendorff's alpha": f"{value} ({ends})"}


def _labelling(analysis: Analysis) -> _Said:
    fit = analysis.fit
    found = analysis.estimates
    words = f"We combined the annotations with bayescrowd {version('bayescrowd')}, using {_method(fit)}."
    words += " The tasks' own content gave each a prior." * (fit.content is not None)
    facts = {}
    if poor := int((fit.by_votes.not_trying & ~fit.whole.judge).sum()):
        words += f" It found {counted(poor, 'annotator')} to be inattentive."
        facts["Inattentive annotators"] = f"{poor:,}"
    if found.checked:
        words += (
            f" Known answers to {counted(found.checked, 'task')}, taken as a random sample, corrected the estimates "
            "(Angelopoulos et al., 2023)."
        )
        facts["Tasks with a known answer"] = f"{found.checked:,}"
    for row in found.table.query("quantity == 'accuracy' and group == ''").itertuples():
        ends = percent_ends(row) or percent(row.estimate)
        basis = "" if found.checked else "From agreement alone, "
        words += f" {basis}{'we' if basis else 'We'} estimate that {percent(row.estimate)} of the labels are correct"
        words += f" (90% interval {ends})."
        facts["Estimated accuracy"] = f"{percent(row.estimate)} ({ends})"
    return words, facts


def _pay(analysis: Analysis) -> _Said:
    rewards = analysis.rewards
    if not isinstance(rewards, Rewards) or "hourly" not in rewards.shares:
        return "", {}
    if pd.isna(median := rewards.shares["hourly"].median()):
        return "", {}
    hourly = f"{median:,.2f} {rewards.purse.currency}"
    pay = "base pay" if rewards.payouts is None else "base pay and rewards"
    return f"The median annotator earned {hourly} an hour in {pay}.", {"Median pay an hour": hourly}


@singledispatch
def _method(fit: Fitted) -> str:
    raise NotImplementedError


@_method.register
def _of_classes(fit: Fit) -> str:
    *others, last = [
        _PARTS.get(name, f"the model {name}") for name, weight in fit.part_weights.items() if weight > 0
    ]
    return f"a weighted average of {', '.join(others)} and {last}" if others else last


@_method.register
def _of_ratings(fit: RatingFit) -> str:
    return "a Bayesian model of each annotator's bias, use of the scale and noise (after Piech et al., 2013)"


@_method.register
def _of_pairs(fit: PairFit) -> str:
    return "a Bradley-Terry model with ties (Rao and Kupper, 1967) and with each annotator's reliability and lean"


@_method.register
def _of_ticks(fit: TickFit) -> str:
    return (
        "a Bayesian model of how often each annotator finds and adds each label (after Dawid and Skene, 1979)"
    )
