"""Processes that have the crowd write a text, as in PPLib (de Boer and Bernstein)."""

import re
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools
from bayescrowd.processes.rules.crowds import Crowd, Reply, Task
from bayescrowd.processes.rules.decide import Contest
from bayescrowd.processes.rules.process import Outcome, Process, gather

# A median absolute deviation times this estimates a normal standard deviation.
_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class CollectDecide(Process):
    """Several workers write, and the crowd decides among the distinct texts.

    Parameters
    ----------
    texts
        How many write.
    decide
        How one text is chosen.
    prune
        Drop texts whose working time or length is this many deviations from the median. 0 keeps all.

    Examples
    --------
    >>> editors = bc.processes.SimulatedEditors({"teh": "the"}, notice=1, slip=0)
    >>> CollectDecide(3).run(editors, Task(text="teh end"), np.random.default_rng(0)).answer
    'the end'
    """

    texts: int = 5
    decide: Process = field(default_factory=Contest)
    prune: float = 0.0

    def __post_init__(self) -> None:
        self.check_counts("texts")
        self.check_number("prune", 100)
        _check_parts(self, "decide")

    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        written = gather(crowd, "write", task, self.texts, rng)
        kept = _pruned(written.replies, self.prune) if self.prune else written.replies
        options = tuple(dict.fromkeys(str(reply.answer) for reply in kept)) or (task.text,)
        decided = self.decide.run(crowd, replace(task, options=options), rng)
        return Outcome.after([written, decided], decided.answer)


def _pruned(replies: tuple[Reply, ...], deviations: float) -> tuple[Reply, ...]:
    # The median is used because among a few values none can lie three standard deviations from the mean.
    timed = [reply.seconds for reply in replies if reply.seconds is not None]
    keep = _usual([len(reply.answer) for reply in replies], deviations)
    if len(timed) == len(replies):
        keep &= _usual(timed, deviations)
    return tuple(reply for reply, kept in zip(replies, keep, strict=True) if kept) or replies


def _usual(values: list[float], deviations: float) -> Bools:
    if len(values) < 3:
        return np.ones(len(values), bool)
    middle = np.median(values)
    gaps = np.abs(np.array(values) - middle)
    # When most values are equal the deviation is nil, and any other value would count as an outlier.
    return np.asarray(gaps <= deviations * max(_TO_DEVIATION * np.median(gaps), middle / 20))


@dataclass(frozen=True)
class IterativeRefinement(Process):
    """A worker rewrites the text and the crowd keeps the old or the new, until it stops changing.

    Parameters
    ----------
    rounds
        The most rewrites.
    decide
        How the old or the new is chosen.
    quiet
        Stop after this many rounds in a row that change at most one character.

    Examples
    --------
    >>> editors = bc.processes.SimulatedEditors({"teh": "the"}, notice=1, slip=0)
    >>> IterativeRefinement(3).run(editors, Task(text="teh end"), np.random.default_rng(0)).answer
    'the end'
    """

    rounds: int = 5
    decide: Process = field(default_factory=Contest)
    quiet: int = 2

    def __post_init__(self) -> None:
        self.check_counts("rounds", "quiet")
        _check_parts(self, "decide")

    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        steps: list[Outcome] = []
        quiet = 0
        for _ in range(self.rounds):
            written = gather(crowd, "write", task, 1, rng)
            options = tuple(dict.fromkeys([task.text, *(str(reply.answer) for reply in written.replies)]))
            decided = self.decide.run(crowd, replace(task, options=options), rng)
            steps += [written, decided]
            quiet = quiet + 1 if _changed(task.text, decided.answer) <= 1 else 0
            task = replace(task, text=decided.answer)
            if quiet == self.quiet:
                break
        return Outcome.after(steps, task.text)


def _changed(old: str, new: str) -> int:
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return sum(
        max(to - start, new_to - new_start) for tag, start, to, new_start, new_to in edits if tag != "equal"
    )


@dataclass(frozen=True)
class FindFixVerify(Process):
    """Workers tick the sentences that need work, and each one found goes through a create process.

    Parameters
    ----------
    finders
        How many workers look at each sentence.
    ticks
        How many of them must tick it; all of them, if there are fewer.
    fix
        The create process. Its decide process is the verify step.
    page
        How many sentences a finder is shown at once.

    Examples
    --------
    >>> editors = bc.processes.SimulatedEditors({"teh": "the"}, notice=1, slip=0)
    >>> FindFixVerify().run(editors, Task(text="Fine. In teh end."), np.random.default_rng(0)).answer
    'Fine. In the end.'
    """

    finders: int = 5
    ticks: int = 2
    fix: Process = field(default_factory=CollectDecide)
    page: int = 10

    def __post_init__(self) -> None:
        self.check_counts("finders", "ticks", "page")
        _check_parts(self, "fix")

    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        # Sentences stand at the even places, and the space between them at the odd ones.
        parts = re.split(r"((?<=[.!?])\s+)", task.text)
        sentences = tuple(dict.fromkeys(part for part in parts[::2] if part))
        pages = [sentences[start : start + self.page] for start in range(0, len(sentences), self.page)]
        finds = [gather(crowd, "tick", replace(task, options=page), self.finders, rng) for page in pages]
        ticked = [text for find in finds for reply in find.replies for text in _ticks(reply)]
        found = [text for text in sentences if ticked.count(text) >= min(self.ticks, self.finders)]
        fixes = {text: self.fix.run(crowd, Task(task.name, text=text), rng) for text in found}
        mended = "".join(fixes[part].answer if part in fixes else part for part in parts)
        return Outcome.after([*finds, *fixes.values()], mended)


def _ticks(reply: Reply) -> set[str]:
    return {reply.answer} if isinstance(reply.answer, str) else set(reply.answer)


def _check_parts(process: Process, name: str) -> None:
    if not isinstance(part := getattr(process, name), Process):
        raise InputError(f"{process.kind()}: {name} must be a process, not {part!r}")
