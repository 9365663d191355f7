"""Exports in, one validated VoteLog out."""

from bayescrowd.logs import datasets, store
from bayescrowd.logs.reading.forms import read_form
from bayescrowd.logs.reading.reader import read
from bayescrowd.logs.reading.reading import Reading
from bayescrowd.logs.reading.request import ChoiceError
from bayescrowd.logs.sharded.log import ShardedLog
from bayescrowd.logs.sharded.reading import read_shards
from bayescrowd.logs.tidy import tidy
from bayescrowd.logs.votelog import NO_FAMILY, NO_GOLD, VoteLog, from_codes

__all__ = [
    "NO_FAMILY",
    "NO_GOLD",
    "ChoiceError",
    "Reading",
    "ShardedLog",
    "VoteLog",
    "datasets",
    "from_codes",
    "read",
    "read_form",
    "read_shards",
    "store",
    "tidy",
]
