"""The names by which the columns of a plain table show their roles, the likeliest first."""

import re
from collections.abc import Sequence

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.columns.patterns import STAR
from bayescrowd.logs.reading.columns.sheet import Sheet


def _with_ids(names: str) -> tuple[str, ...]:
    return tuple(spelling for name in names.split() for spelling in (name, f"{name}_id"))


TASK_NAMES = _with_ids(
    "task item question hit unit example instance object sample document doc image stimulus qid"
)
WORKER_NAMES = _with_ids(
    "worker annotator rater prolific_pid prolific participant coder judge labeler labeller performer "
    "contributor respondent reviewer user annotator_name"
)
LABEL_NAMES = (
    "label", "answer", "response", "vote", "annotation", "rating", "judgment", "judgement", "choice",
)  # fmt: skip
LAST_LABEL_NAMES = ("class", "category", "value", "output", "score")
"""These are as often something else, so they count only when no better name is there."""
LIST_NAMES = ("labels", "annotations", "answers", "votes", "ratings", "responses")
GOLD_NAMES = ("gold", "truth", "gold_label", "true_label", "ground_truth", "golden")
TIME_NAMES = (
    "time", "timestamp", "submitted_at", "submit_time", "created_at", "completed_at", "datetime", "date",
)  # fmt: skip
SECONDS_NAMES = ("seconds", "work_time_in_seconds", "duration_seconds", "Duration (in seconds)", "lead_time")
INPUT = "input."
DETAIL = "detail."
PERSON = re.compile(
    r"(w|worker|annotator|ann|rater|coder|judge|labell?er|participant|reviewer|user)(id|name)?"
)
"""The stem of numbered columns that are a person each."""
DERIVED = re.compile(
    r".*(majority|consensus|adjudicat|aggregat|agreement|confidence|groundtruth).*"
    r"|(final|predict|correct|expected|gold|truth|merged|combined).*"
    r"|all|total|mean|average|sum|count|key|answerkey|reference|solution|target"
)
"""What people keep beside the workers' columns or files: the key, summaries of the votes, and confidences."""


def people(columns: Sequence[str]) -> set[str]:
    """The columns that are named as people are, as rater1 and rater2_score, or by a number alone."""
    return {
        column
        for pattern, family in patterns.numbered(columns).items()
        if pattern == STAR or PERSON.fullmatch(folded(pattern.partition(STAR)[0]))
        for column in family.values()
    }


def inside(paths: list[str], names: tuple[str, ...]) -> list[str]:
    """The paths into JSON whose last part is one of these names, in the order of the names."""
    last = {
        path: folded(path.rpartition(".")[2])
        for path in paths
        if "." in path and not path.startswith((INPUT, DETAIL))
    }
    return [path for name in map(folded, names) for path in last if last[path] == name]


def beside(sheet: Sheet, column: str | None, names: tuple[str, ...]) -> list[str]:
    """The columns with these names in the same nested object as another, or else in the table itself."""
    parent = (column or "").rpartition(".")[0]
    near = [each for each in inside(sheet.columns, names) if parent and each.startswith(parent + ".")]
    return near or sheet.find_all(*names)
