"""`bayescrowd serve`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.options import FOLDER, Flag
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import quoted

if TYPE_CHECKING:
    from bayescrowd.live import Batch

app = App(name="serve")


@Parameter(name="*", group="The question")
@dataclass(frozen=True)
class Asking:
    prompt: str | None = None
    """The question that workers answer on each task."""
    classes: str | None = None
    """The answers to choose from, such as yes,no. For ratings, the steps of the scale or its two ends, such as 1,5."""
    answers: Literal["classes", "ratings", "pairs", "several"] | None = None
    """The kind of answer; by default classes. 'several' is for boxes to tick."""
    instructions: Path | None = None
    """A Markdown file that workers read first."""
    consent: Path | None = None
    """A Markdown file that workers must agree to before they start."""
    show: list[str] | None = None
    """A column that workers see; repeat it for several. By default, all but the id and any right answer."""
    media: Path | None = None
    """The folder of the images, audio or video that the table names; by default the table's own."""
    id_parameter: str | None = None
    """The name under which a worker's id comes in her link; by default 'worker', as in ?worker=ann."""
    exit_url: str | None = None
    """Where a worker is sent at the end; `{worker}` in it stands for her id."""


@Parameter(name="*", group="What is known already")
@dataclass(frozen=True)
class Knowing:
    gold: str | None = None
    """A file or a column of answers that you know. A few become practice tasks, and the rest test the workers."""
    votes: Path | None = None
    """Votes to start from, such as a language model's, with the columns task, worker and label."""
    judges: list[str] | None = None
    """The workers in those votes that are language models, by name or by a pattern with `*`."""
    prior: Path | None = None
    """The results folder of an earlier batch of the same job, so that what is known of its workers is used."""
    content: list[str] | None = None
    """A column that helps to predict the labels, or 'none'; by default the text that is shown."""


@Parameter(name="*", group="Money, and when to stop")
@dataclass(frozen=True)
class Spending:
    budget: str | None = None
    """The most to spend in all."""
    vote_cost: str | None = None
    """What a vote pays."""
    max_votes: int | None = None
    """In place of a budget, the most votes to buy; by default three for each task."""
    error_cost: str | None = None
    """What a wrong label costs you. Votes are then bought only while they are worth their cost."""
    accuracy: float | None = None
    """Stop when the expert's check shows this accuracy, such as 0.9."""
    session: int | None = None
    """The most tasks for one worker."""
    value_high: str | None = None
    """What one well-done task is worth to you, for learning when to offer a bonus."""
    bonus_cost: str | None = None
    """What a bonus pays."""
    rewards: str | None = None
    """A part of the budget to share out by the quality of work, on closing."""
    mechanism: str | None = None
    """How that quality is scored, as for `bayescrowd reward`."""
    currency: str | None = None
    """By default USD."""
    lease_minutes: float | None = None
    """How long a task is held for a worker; by default 10."""
    seed: int | None = None
    """The same seed gives the same random choices."""


ASKING = Asking()
KNOWING = Knowing()
SPENDING = Spending()


@app.default
def serve(
    tasks: Annotated[Path, Parameter(help="A table of tasks; or a batch's folder, to go on with it.")],
    /,
    *,
    out: Annotated[Path | None, FOLDER, Parameter(help="The folder for a new batch.")] = None,
    simulate: Annotated[Flag, Parameter(help="Add simulated workers, to try it out.")] = False,
    host: Annotated[
        str, Parameter(help="The address to listen on; by default this machine alone.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Parameter(help="The port; by default the batch's last one, or 8765 if it is free.")
    ] = None,
    asking: Asking = ASKING,
    knowing: Knowing = KNOWING,
    spending: Spending = SPENDING,
) -> None:
    """Show a table of tasks to workers in their browsers, and collect votes where they are needed most."""
    from bayescrowd.web import serving

    given = asdict(asking) | asdict(knowing) | asdict(spending)
    given = {name: value for name, value in given.items() if value is not None}
    with serving.listening(tasks if tasks.is_dir() else out or Path(), host, port) as listener:
        batch = (
            _opened(tasks, given, out, simulate) if tasks.is_dir() else _created(tasks, given, out, simulate)
        )
        links = serving.write_links(batch, listener)
        print(f"Serving {len(batch.book.tasks):,} tasks{', with simulated workers' * simulate}.")
        print(*_notes(batch), sep="\n")
        print("\nEach link holds its own secret, so send each only to those whom it is for:")
        print(*(f"  {name.capitalize() + ':':<11}{link}" for name, link in links.items()), sep="\n")
        print(
            f"\nCtrl-C stops it and loses nothing. To go on: bayescrowd serve {quoted(batch.folder)}",
            flush=True,
        )
        serving.serve(batch, listener, simulate, partial(print, flush=True))


def _opened(folder: Path, given: dict[str, Any], out: Path | None, simulate: bool) -> "Batch":
    from msgspec.structs import replace

    from bayescrowd.live import Batch
    from bayescrowd.live.media import check_still_in
    from bayescrowd.logs.batches.job import inputs_of

    batch = Batch.open(folder)
    job = batch.book.job
    media = Path(given.pop("media", job.media_folder)).resolve()
    if fixed := [*given, *["out"] * bool(out and out.resolve() != folder.resolve())]:
        raise InputError(
            f"{folder} is a batch, so --{fixed[0].replace('_', '-')} cannot apply: leave it out. "
            "You can change the budget on the dashboard"
        )
    if simulate and not job.simulated:
        raise InputError(
            f"{folder} is a real batch, which simulated answers would spoil: try --simulate in a new folder"
        )
    check_still_in(media, inputs_of(batch.book.tasks)[list(job.media)])
    batch.book.job = replace(job, media_folder=str(media))
    return batch


def _created(tasks: Path, given: dict[str, Any], out: Path | None, simulate: bool) -> "Batch":
    from bayescrowd import progress
    from bayescrowd.live import Batch
    from bayescrowd.logs.batches.book import is_batch

    if out is None or "prompt" not in given:
        raise InputError(
            "a new batch needs --prompt, the question for the workers, and --out, a folder for it"
        )
    if is_batch(out):
        raise InputError(
            f"{out} holds a batch already: go on with `bayescrowd serve {quoted(out)}`, or name another --out"
        )
    for name in given.keys() & {"instructions", "consent"}:
        given[name] = _text_in(given[name])
    with progress.bar("Reading the tasks"):
        batch = Batch.create(out, tasks, simulated=simulate, **given)
    batch.limit_by_default()
    return batch


def _text_in(path: Path) -> str:
    from bayescrowd.files.tables.text import as_utf8

    try:
        return as_utf8(path.read_bytes(), None)[0].decode()
    except InputError:
        raise InputError(f"{path} is not a text file: save it as plain text or Markdown") from None


def _notes(batch: "Batch") -> list[str]:
    from bayescrowd.messages.words import counted, listed
    from bayescrowd.platforms.tokens import token_in

    history = batch.book.history
    notes = [f"Workers see {listed(batch.book.job.shown)}."]
    if batch.book.job.simulated:
        notes.append("The simulated workers do not read the tasks, so use none of their labels.")
    if (left := batch.work.budget.votes_left) is not None:
        notes.append(
            f"The budget has room for {counted(left, 'more vote' if history.paid_votes else 'vote')}."
        )
    if history.study and not (history.study.study and token_in("PROLIFIC_TOKEN")):
        notes.append(
            "Anyone with the workers' link can take part. To let in only your study's participants, set "
            "PROLIFIC_TOKEN and give the study's id to `bayescrowd publish`."
        )
    return notes
