"""Judges: which workers are models, which are of one family, and which are samples of one another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.logs.reading.columns.coded import Coded, pairs
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.request import LossError, Request
from bayescrowd.logs.reading.votes.rows import AnswerRows
from bayescrowd.logs.votelog import NO_FAMILY
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, Ints

JUDGE_WORDS = ("llm", "model", "judge")
_MODELS = re.compile(
    "claude|command|deepseek|falcon|gemini|gemma|glm|gpt|grok|kimi|llama|mistral|mixtral|nova|palm|phi|qwen"
)
# Those who serve or make models, whose names often come before the model's.
_GATEWAYS = re.compile(
    "accounts|ai|anthropic|azure|bedrock|cohere|fireworks|google|groq|hf|huggingface|litellm|meta|models|ollama"
    "|openai|openrouter|together|vertex|vllm"
)
_SAMPLE = re.compile(r"#\d+$")


class Judge(NamedTuple):
    name: str
    family: str
    """As the table gives it, or else blank."""


class Panel(NamedTuple):
    """For each worker, as in `VoteLog`."""

    judge: Bools
    family: Ints
    source: Ints


def matching(names: pa.Array, patterns: Sequence[str]) -> Bools:
    """Which names fit one of the `*` patterns, in any letter case."""
    shapes = "|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    found = pc.match_substring_regex(names, rf"(?is)^({shapes})(#\d+)?$")
    return np.asarray(found.to_numpy(zero_copy_only=False) & bool(patterns))


def check_patterns(patterns: Sequence[str], workers: pa.Array) -> None:
    for pattern in patterns:
        if not matching(workers, [pattern]).any():
            named = filter(None, workers.to_pylist())
            several = ". Give each judge separately, and not with commas" * ("," in pattern)
            raise InputError(
                f"{option('judges', pattern)} matches no worker; there are {listed(named)}{several}"
            )


def with_judges(answers: AnswerRows, request: Request) -> AnswerRows:
    """With `judge` set on every answer of a worker whom a pattern or the table's `kind` calls a model."""
    patterns = request.judges
    if not patterns and "judge" not in answers.values:
        return answers
    worker = answers.text["worker"].in_use()
    if not (request.settled.sharded or "judges" in request.inherited):
        check_patterns(patterns, worker.names)
    judge = matching(worker.names, patterns)
    if "judge" in answers.values:
        judge[worker.codes[answers.values["judge"]]] = True
    return answers.with_values(judge=judge[worker.codes])


def with_samples(votes: AnswerRows, notes: list[Note]) -> AnswerRows:
    """A judge's second vote on a task is by NAME#2, and so on, in order of time or else of the rows."""
    if "judge" not in votes.values:
        return votes
    task = votes.text["task"]
    worker = votes.text["worker"]
    rows = pd.DataFrame({"key": pairs(task.codes, worker.codes)})
    rows["time"] = votes.values.get("time", np.nan)
    rows = rows[votes.values["judge"]].sort_values("time", kind="stable")
    if "assignment" in votes.text:
        # One answer that is in two downloads is no second sample.
        assignment = votes.text["assignment"][rows.index.to_numpy()]
        rows = rows[~(rows.assign(id=assignment.codes).duplicated() & assignment.filled)]
    number = rows.groupby("key").cumcount() + 1
    later = number[number > 1]
    if later.empty:
        return votes
    if later.max() > max(10, len(task.in_use().names)):
        doubt = f"a judge would have {later.max():,} samples of one task, which is more than there are tasks"
        raise LossError(doubt, [], f"name the columns that tell the tasks apart with {option('task')}")
    names = worker[later.index.to_numpy()].series() + "#" + later.astype("str").to_numpy()
    if len(taken := names[names.isin(worker.in_use().index())]):
        raise InputError(
            f"the judge {taken.iloc[0]!r} is in the log, and is also the name for a repeated vote: "
            "number all of that judge's repeats in this way, or none of them"
        )
    notes.append(Fact(_samples, (len(later), [names.min()])))
    source = np.arange(len(worker))
    source[later.index] = len(worker) + np.arange(len(later))
    return votes.with_text(worker=Coded.concat([worker, Coded.of(names)])[source])


def _samples(count: int, examples: list[str]) -> str:
    return (
        f"Kept {counted(count, 'repeated vote')} of judges as further samples, as {listed([min(examples)])}."
    )


def among(votes: AnswerRows, notes: list[Note]) -> list[Judge]:
    """The judges that gave some of these votes."""
    if "judge" not in votes.values or not votes.values["judge"].any():
        return []
    worker = votes.text["worker"]
    codes = np.unique(worker.codes[votes.values["judge"]])
    given = [""] * len(codes)
    if "family" in votes.text:
        given = votes.text["family"].per_group(worker.codes, len(worker.names))[codes].series().tolist()
    judges = list(map(Judge, worker.index()[codes], given))
    notes.append(Fact(_judges, (judges,)))
    return judges


def _judges(judges: list[Judge]) -> str:
    families = _families(judges)
    everyone = Coded.of(pd.Series(list(families))).in_order().index()
    names = [name for name in everyone if not (_SAMPLE.search(name) and _SAMPLE.sub("", name) in families)]
    return (
        f"Took {counted(len(names), 'worker')} as {'a judge' if len(names) == 1 else 'judges'}, "
        f"by family {listed(dict.fromkeys(families[name] for name in names))}: {listed(names, 4)}."
    )


def _families(judges: Sequence[Judge]) -> dict[str, str]:
    """Each judge's family, which for a further sample is that of the first. Shards may each list a judge."""
    given = dict(sorted(judges))
    return {
        name: given.get(_SAMPLE.sub("", name), own).casefold() or family_name(name)
        for name, own in given.items()
    }


def panel(workers: pd.Index, judges: Sequence[Judge]) -> Panel:
    """For each worker: whether she is a judge, her family, and the worker that she is a sample of."""
    families = _families(judges)
    judge = np.asarray(workers.isin(list(families)))
    names = workers[judge]
    family = np.full(len(workers), NO_FAMILY, np.int32)
    family[judge] = pd.factorize(pd.Index([families[name] for name in names]))[0]
    source = np.arange(len(workers), dtype=np.int32)
    first = names.get_indexer([_SAMPLE.sub("", name) for name in names])
    source[judge] = np.where(first < 0, source[judge], source[judge][first])
    return Panel(judge, family, source)


def family_name(judge: str) -> str:
    """The first word of a judge's name that names a family of models, and not a gateway or a maker.

    >>> [family_name(name) for name in ("gpt-4o/prompt-2", "openai/GPT-3.5", "ChatGPT", "o3-mini", "7#2")]
    ['gpt', 'gpt', 'gpt', 'gpt', '7']
    >>> [family_name(name) for name in ("openrouter/anthropic/claude", "us.meta.llama3", "ollama/mine")]
    ['claude', 'llama', 'mine']
    """
    name = re.sub(r"chatgpt|\bo[1-9]\b", "gpt", judge.casefold())
    words = re.findall(r"[^\W\d_]+", name)
    known = [word for word in words if _MODELS.fullmatch(word)]
    own = [word for word in words if not _GATEWAYS.fullmatch(word)]
    return str((known or own or words or [_SAMPLE.sub("", judge)])[0])
