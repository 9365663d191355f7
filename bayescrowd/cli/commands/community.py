"""`bayescrowd community`."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter, validators

from bayescrowd.cli.columns import print_columns
from bayescrowd.cli.options import COMPUTING, Computing, Out, Report, Seed
from bayescrowd.cli.output import publish
from bayescrowd.messages.errors import InputError

if TYPE_CHECKING:
    from bayescrowd.community import Ability, Cost

app = App(name="community")
rank = App(name="rank", help="Choose what each viewer of a live site sees.", sort_key=2)
app.command(rank)

Mechanism = Annotated[
    Literal["ucb-mod", "ucb", "1-fail", "thompson"], Parameter(help="How the site chooses what to show.")
]
Viewers = Annotated[int, Parameter(help="The size of the whole audience.")]
Slots = Annotated[int, Parameter(help="How many contributions each viewer is shown.")]
Explored = Annotated[
    int | None,
    Parameter(help="How many contributions ucb-mod gives a chance; by default the square root of --viewers."),
]
Contribution = Annotated[str, Parameter(help="A contribution's name.")]
State = Annotated[Path, Parameter(help="The ranker's file.")]


@app.command(sort_key=0)
def bandit(
    *,
    viewers: Viewers,
    contributors: int,
    cost: list[str],
    out: Out,
    qualities: str = "0,0.3,0.6,0.9",
    mechanism: Mechanism = "ucb-mod",
    explored: Explored = None,
    slots: Slots = 1,
    samples: int | None = None,
    tolerance: float = 0.03,
    seed: Seed = 0,
    report: Report = True,
    computing: Computing = COMPUTING,
) -> None:
    """Predict how many people post, and how well, when a ranking rule decides who gets the views.

    Parameters
    ----------
    contributors
        How many people might post.
    cost
        The views that make a post worth its effort, as C0,C1,C2: a post of quality q needs C0 + C1 q + C2 q^2.
        Repeat it for each kind of contributor, with its share as a fourth number if they are not equally common.
    qualities
        The chances of an upvote that a contributor can choose among.
    samples
        How many simulations to check the prediction on; by default a few seconds' worth.
    tolerance
        A prediction passes if nobody could gain more than this share of her views by acting otherwise.
    """
    from bayescrowd import community
    from bayescrowd.report.community.bandit import sections

    rule = community.Rule(mechanism, viewers, slots, explored)
    grid = sorted(_numbers(qualities, "--qualities", "0,0.3,0.6,0.9"))
    game = community.Game(rule, contributors, grid, _costs(cost))
    with computing.executor():
        result = community.bandit(game, samples=samples, tolerance=tolerance, seed=seed)
    publish(result, sections, "Ranking contributions", out, report)


@app.command(sort_key=1)
def badges(
    *,
    out: Out,
    ability: str = "normal:0,1",
    noise: float = 0.5,
    cost: float = 1.0,
    power: float = 2.0,
    outside: float = 0.1,
    value: float = 1.0,
    crowding: float = 0.0,
    curvature: float = 1.0,
    threshold: float | None = None,
    number: float | None = None,
    share: float | None = None,
    doubt: float = 0.5,
    report: Report = True,
) -> None:
    """Compare ways to award a badge, and find the best threshold.

    Parameters
    ----------
    ability
        How able users are, as logarithms: normal:MEAN,SD, uniform:LOW,HIGH, or a table with the column `ability`.
    noise
        How much luck changes a user's output, as a standard deviation on the same scale as --ability.
    cost
        What effort costs a user: effort N costs cost * N ^ power.
    power
        How fast the cost of effort grows.
    outside
        What a user gets by not taking part.
    value
        What the badge is worth when nobody else has it.
    crowding
        How much it loses when many have it. If a share m of users win, it is worth
        value * (1 - crowding * m) ^ curvature.
    curvature
        Above 1 the first few winners cost the badge most of its worth, and below 1 the last few do.
    threshold
        The output that earns the badge, on the same scale as --ability; by default the best.
    number
        The fixed number of winners, as a share of all users; by default the best.
    share
        The fixed share of entrants who win; by default the best.
    doubt
        How unsure users are of everyone's ability, in standard deviations.
    """
    from bayescrowd import community
    from bayescrowd.report.community.badges import sections

    users = community.Users(_ability(ability), noise, cost, power, outside, value, crowding, curvature)
    result = community.badges(users, threshold=threshold, number=number, share=share, doubt=doubt)
    publish(result, sections, "Badges", out, report)


@rank.command(name="open", sort_key=0)
def open_ranker(
    state: State,
    /,
    *contributions: Contribution,
    viewers: Viewers,
    mechanism: Mechanism = "ucb-mod",
    explored: Explored = None,
    slots: Slots = 1,
    seed: Annotated[
        int | None,
        Parameter(
            help="Makes the choices repeatable. Leave it out so that nobody can foresee them.",
            validator=validators.Number(gte=0),
        ),
    ] = None,
) -> None:
    """Start a ranker, with the names of any contributions so far."""
    from bayescrowd.community import Ranker, Rule

    Ranker(Rule(mechanism, viewers, slots, explored), contributions, seed).save(state, replace=False)
    print(f"Opened a ranker in {state}.")


@rank.command(sort_key=1)
def add(state: State, /, *contributions: Contribution) -> None:
    """Add contributions by name."""
    from bayescrowd.community import Ranker

    with Ranker.kept(state) as ranker:
        ranker.add(*contributions)
    print(f"Added {len(contributions):,}.")


@rank.command(name="next", sort_key=2)
def next_view(state: State, /) -> None:
    """Print what to show the next viewer, one name a line, and count the view."""
    from bayescrowd.community import Ranker

    with Ranker.kept(state) as ranker:
        names = ranker.next()
    if not names:
        raise InputError(
            "there is nothing to show yet: add contributions with `bayescrowd community rank add`"
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A program reads these names and votes on them, so none may be escaped.
        sys.stdout.reconfigure(encoding="utf-8")
    print(*names, sep="\n")


@rank.command(sort_key=3)
def vote(
    state: State,
    contribution: Contribution,
    vote: Annotated[Literal["up", "down"], Parameter(help="The viewer's vote.")],
    /,
) -> None:
    """Record a viewer's vote."""
    from bayescrowd.community import Ranker

    with Ranker.kept(state) as ranker:
        ranker.vote(contribution, vote == "up")


@rank.command(sort_key=4)
def status(state: State, /) -> None:
    """Show each contribution's views and upvotes."""
    from bayescrowd.community import Ranker

    standings = Ranker.load(state).standings
    standings["explored"] = standings["explored"].map({True: "yes", False: "no"})
    print_columns(list(standings), standings.itertuples(index=False))


def _costs(texts: list[str]) -> list["Cost"]:
    from bayescrowd.community import Cost

    rows = [_numbers(text, "--cost", "1,0,8") for text in texts]
    if {len(row) for row in rows} not in ({3}, {4}):
        raise InputError(
            "--cost takes C0,C1,C2, as in 1,0,8, and a share as a fourth number on all costs or none"
        )
    return [Cost(*row) for row in rows]


def _ability(text: str) -> "Ability":
    from bayescrowd.community import Ability

    family, _, rest = text.partition(":")
    if family == "normal":
        mean, spread = _numbers(rest, "--ability", "normal:0,1", 2)
        return Ability(mean, spread)
    if family == "uniform":
        return Ability.uniform(*_numbers(rest, "--ability", "uniform:-1,1", 2))
    if not Path(text).exists():
        raise InputError(
            f"--ability takes normal:MEAN,SD, uniform:LOW,HIGH or a file, and {text} is none of them"
        )
    return Ability.read(text)


def _numbers(text: str, option: str, example: str, count: int | None = None) -> list[float]:
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if not values or len(values) != (count or len(values)):
        amount = f"{count} numbers" if count else "numbers"
        raise InputError(f"{option} takes {amount} with commas between, as in {example}, and not {text!r}")
    return values
