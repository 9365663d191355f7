"""The report on what the tasks' content added."""

from bayescrowd.inference.content.effect import ContentEffect
from bayescrowd.messages.words import counted, listed
from bayescrowd.report.page import Block, Section, Text

# Content that matches the votes less often than this, beyond one answer for all, adds nothing to speak of.
LEAST_GAIN = 0.01


def section(effect: ContentEffect) -> Section:
    blocks: list[Block] = [
        Text(
            f"Similar tasks have similar answers, so each task got a first guess from {listed(effect.columns, 3)}. "
            "That guess is learned from the other tasks alone, and it counts for less with each vote."
        ),
        Text("Content has no part in pay, in the marks on workers, or in the shares and means."),
    ]
    return Section("Content", " ".join(_sentences(effect)), blocks)


def _sentences(effect: ContentEffect) -> list[str]:
    verdict = "helps" if effect.alone >= effect.blind + LEAST_GAIN else "says little here"
    found = [
        f"The content {verdict}. Without seeing a task's votes, it agrees with them on {effect.alone:.0%} of the "
        f"tasks, where one answer for all would on {effect.blind:.0%}. It changed "
        f"{counted(effect.changed, 'result')}."
    ]
    if effect.right is not None:
        found.append(
            f"With their gold hidden, {effect.right:.1%} of the checked tasks were right with it, and "
            f"{effect.right_by_votes:.1%} by votes alone."
        )
    if effect.unvoted:
        found.append(f"It is all that speaks for the {counted(effect.unvoted, 'task')} with no vote.")
    if effect.contradicted:
        found.append(
            f"`review.csv` starts with the {counted(len(effect.contradicted), 'task')} whose content most "
            "contradicts the votes."
        )
    return found
