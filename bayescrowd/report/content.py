"""The report on what the tasks' content added."""

from bayescrowd.inference.content.effect import ContentEffect
from bayescrowd.messages.words import counted, listed
from bayescrowd.report.page import Block, Section, Text

# A smaller gain is none to speak of.
LEAST_GAIN = 0.005


def section(effect: ContentEffect) -> Section:
    blocks: list[Block] = [
        Text(
            f"Similar tasks have similar answers, so each task got a first guess from {listed(effect.columns, 3)}. "
            "That guess is learned from the other tasks alone, and it counts for less with each vote."
        ),
        Text("Content has no part in pay, in the marks on workers, or in comparing groups."),
    ]
    return Section("Content", " ".join(_sentences(effect)), blocks)


def _sentences(effect: ContentEffect) -> list[str]:
    found = [
        "The content helps." if effect.gain >= LEAST_GAIN else "The content says little about these answers."
    ]
    if effect.alone > effect.blind:
        found.append(
            f"From content alone, {effect.alone:.0%} of the tasks get the answer that their votes give. Always "
            f"guessing the usual answer would get {effect.blind:.0%}."
        )
    if effect.changed:
        found.append(f"It overturned the votes on {counted(effect.changed, 'task')}.")
    if effect.right is not None:
        found.append(
            f"With their answers hidden, {effect.right:.1%} of the checked tasks were right with it, and "
            f"{effect.right_by_votes:.1%} by votes alone."
        )
    if effect.unvoted:
        found.append(f"It alone labels the {counted(effect.unvoted, 'task')} with no vote.")
    if effect.contradicted:
        found.append(
            f"`review.csv` starts with the {counted(len(effect.contradicted), 'task')} whose content most "
            "contradicts the votes."
        )
    return found
