"""The command line. Commands import what they need when they run, so that --help stays quick."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from bayescrowd import progress
from bayescrowd.cli.pipes import outlasting
from bayescrowd.files import sources
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import as_flags

app = App(
    name="bayescrowd",
    help="Collect labels from people and language models, learn how far to trust them, and pay fairly. Start "
    "with `bayescrowd serve` if you have tasks to label, or `bayescrowd analyze` if you have votes already.",
    version=lambda: version("bayescrowd"),
    default_parameter=Parameter(negative_iterable=""),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

_COMMANDS = {
    "serve": "Show a table of tasks to workers in their browsers, and collect their votes.",
    "publish": "Make a draft study on Prolific for a served batch.",
    "close": "End a batch, and work out what each worker is owed.",
    "backup": "Copy a batch, also while it is served.",
    "analyze": "Analyse a log of votes, and write one report that says what to do next.",
    "read": "Turn exports into one tidy table of votes.",
    "fit": "Work out each task's likeliest label, and how good each worker is.",
    "check": "Draw tasks at random for an expert to label.",
    "estimate": "Estimate how common each class is, and how accurate the labels are.",
    "label": "Label new tasks with what an earlier fit learned.",
    "compare": "Find which model of the workers describes a log best.",
    "reward": "Work out what to pay whom.",
    "roster": "List whom to invite again and whom to block.",
    "bonus": "Learn when a bonus is worth offering.",
    "process": "Choose how many votes to buy for each task, and when to stop.",
    "pay": "Pay a payouts file through Prolific, exactly once.",
    "community": "Rank content and design badges for unpaid contributors.",
    "market": "Run a market that pays for better predictions.",
    "datasets": "Fetch public logs to try things on.",
}
# The list of commands has their first lines. A command's own help goes on with these.
_DETAILS = {
    "publish": "Set PROLIFIC_TOKEN to your API token first. Without it, you are told what to enter by hand.",
    "fit": "A folder of Parquet files that is too large for memory is fitted a part at a time.",
    "estimate": "For ratings it gives the mean, and for pairs the win rates. It also measures how well workers agree.",
    "label": "Their votes may come from new workers. A fit that was made with --content needs no votes at all.",
    "pay": "Nothing is paid until you add --send, which needs your API token in PROLIFIC_TOKEN.",
}
for _place, (_name, _summary) in enumerate(_COMMANDS.items()):
    _help = f"{_summary}\n\n{_DETAILS.get(_name, '')}".strip()
    app.command(f"bayescrowd.cli.commands.{_name}:app", name=_name, help=_help, sort_key=_place)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows has a code page that lacks most characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        command = " ".join(app.parse_commands(list(arguments))[0])
        with progress.shown(), sources.guarded(command), as_flags():
            status = app(list(arguments), exit_on_error=False, print_error=False)
    except CycloptsError as error:
        if isinstance(error.__cause__, InputError):
            return _fail(str(error.__cause__), 1)
        missing = f"must be given: see `bayescrowd {command} --help`"
        return _fail(" ".join(str(error).replace("requires an argument", missing).split()), 2)
    except MemoryError:
        return _fail("out of memory: close other programs, or work on a part of the input at a time", 1)
    except InputError as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    return int(status or 0)


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status


def main() -> None:
    # Imports make many objects and no garbage, and looking for it would take a tenth of a short command.
    gc.set_threshold(1_000_000)
    # Jobs already fill the cores, on which OpenBLAS's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With its own allocator, Arrow keeps memory that NumPy then has to ask the system for anew.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.stdout = outlasting(sys.stdout)
    sys.stderr = outlasting(sys.stderr)
    notices = logging.getLogger("bayescrowd")
    notices.handlers = [logging.StreamHandler()]
    notices.setLevel(logging.INFO)
    try:
        status = run(sys.argv[1:])
        gc.freeze()
        sys.exit(status)
    except KeyboardInterrupt:
        print("stopped", file=sys.stderr, flush=True)
        # An ordinary exit would wait for the threads that are still inside a kernel.
        os._exit(130)
