"""Counts that logs stored by releases up to 0.3 have only in their notes."""

import re
from collections.abc import Sequence

# These are the sentences as they were released, whatever is written now.
_RELEASED = {
    "rejected_votes": re.compile(r"Left out ([\d,]+) rejected answers?;"),
    "repeated_votes": re.compile(r"([\d,]+) votes? of this log also came in the earlier batch\."),
}


def stored_count(name: str, stored: int | None, notes: Sequence[str]) -> int:
    """The count that a log.json has under this name or, if it is from before there was one, that its notes give."""
    if stored is not None:
        return stored
    found = filter(None, map(_RELEASED[name].match, notes))
    return max((int(each[1].replace(",", "")) for each in found), default=0)
