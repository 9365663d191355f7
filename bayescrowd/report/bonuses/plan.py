"""The report on a bonus plan: the decision, the policies compared, and the schedule at work."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.bonuses import BonusPlan, Schedule
from bayescrowd.report.bonuses.states import offer_colours, offer_names, state_blocks
from bayescrowd.report.charts import BLUE, GREY, chart, legend, name_rows, rows_height
from bayescrowd.report.page import Block, Chart, Figure, Section, Table, Text, table

TITLE = "Bonuses"
_EXAMPLE_TASKS = 10
_FOLLOWING = (
    "`bayescrowd bonus next` gives each worker's next offer. Give it a table of the tasks done so far, with the "
    "columns `worker`, `step`, `bonus` and `quality`: 1 for good work, and 0 for poor."
)
_MEANINGS = (
    "You need not choose among these, since the schedule follows the one that the chart names. `optimal` plans to "
    "the last task. `lookahead`, `mls-mdp` and `q-mdp` are the shortcuts of Yin and Chen's paper, for comparison."
)


def sections(plan: BonusPlan, states: bool = True, file: str = "schedule.json") -> list[Section]:
    """Turn `states` off when the page already shows the fit that the plan came from."""
    if plan.schedule is None:
        return [Section(TITLE, plan.reason, steps=[f"Make no plan for bonuses yet. {plan.reason}"])]
    said = {warning.code: warning.message for warning in plan.warnings}
    blocks: list[Block] = [Text("We compared the rules below before deciding against bonuses.")] * bool(
        plan.reason
    )
    blocks += [Text(_FOLLOWING)] * (plan.policy != "none")
    blocks += [_gains(plan), _policies(plan), Text(_shortfall(plan))]
    if len(plan.schedule.nodes) > plan.tasks:
        blocks += [
            _policy_map(plan, plan.schedule),
            _examples(plan, plan.schedule),
            _gaming(plan, "gameable" in said),
        ]
    blocks += state_blocks(plan.model) if states else []
    step = (
        f"Offer {_nothing(plan)}."
        if plan.policy == "none"
        else f"Offer {_first_offer(plan, plan.schedule)} on each worker's first task. For the later offers, run "
        f"`bayescrowd bonus next {file} TASKS_DONE.csv --out offers.csv`."
    )
    return [Section(TITLE, _decision(plan), blocks, _figures(plan), [step], list(said.values()))]


def _nothing(plan: BonusPlan) -> str:
    return "no bonus above the lowest level" if plan.model.levels[0] else "no bonus"


def _figures(plan: BonusPlan) -> list[Figure]:
    assert plan.policy is not None
    row = plan.row(plan.policy)
    spec = _money(plan)
    good = f"{row['high_quality']:.1f} of {plan.tasks}"
    if plan.policy == "none":
        return [
            Figure("No bonus", "is worth offering", plan.reason.rstrip(".")),
            Figure(good, "tasks are done well"),
        ]
    return [
        Figure(
            f"{row['gain']:+z{spec}}",
            f"is your gain for each worker, compared with {_fixed_in_words(plan)}",
            _ends(row, spec),
        ),
        Figure(f"{row['bonus_cost']:{spec}}", "is what you pay each worker in bonuses, on average"),
        Figure(
            good, "tasks are then done well", f"{plan.row('none')['high_quality']:.1f} with {_nothing(plan)}"
        ),
    ]


def _ends(row: dict[str, Any], spec: str) -> str:
    return f"{row['gain_low']:+z{spec}} to {row['gain_high']:+z{spec}}" if "gain_low" in row else ""


def _money(plan: BonusPlan) -> str:
    """A format with enough decimals for the stakes."""
    return f",.{int(np.clip(3 - np.floor(np.log10(plan.stakes.scale * plan.tasks)), 0, 8))}f"


def _decision(plan: BonusPlan) -> str:
    assert plan.policy is not None
    row = plan.row(plan.policy)
    spec = _money(plan)
    if plan.policy == "none":
        return f"Offer {_nothing(plan)}. {plan.reason}".strip()
    fixed = _fixed_in_words(plan)
    worth = f"A worker's {plan.tasks} tasks are then worth {row['utility']:{spec}} to you after bonuses"
    if not float(f"{row['gain']:{spec.replace(',', '')}}"):
        return f"Follow the schedule, or simply give {fixed}, which is as good. {worth}."
    ends = _ends(row, spec)
    return (
        f"Follow the schedule, which decides each offer by how the worker has done so far. {worth}. That is "
        f"{abs(row['gain']):{spec}}{f' ({ends})' * bool(ends)} {'more' if row['gain'] > 0 else 'less'} than with the "
        f"best simple rule, which is {fixed}."
    )


def _first_offer(plan: BonusPlan, schedule: Schedule) -> str:
    name = offer_names(plan.model)[schedule.nodes[0, 0]]
    article = {"no bonus": "", "bonus": "a "}.get(name, "an ")
    return f"{article}{name}"


def _fixed_in_words(plan: BonusPlan) -> str:
    offer = _first_offer(plan, plan.schedules[plan.best_fixed])
    return f"{offer} {'at all' if offer == 'no bonus' else 'on every task'}"


def _gains(plan: BonusPlan) -> Chart:
    rows = plan.policies
    names = list(rows["policy"])

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.barh(range(len(rows)), rows["gain"], color=np.where(rows["policy"] == plan.policy, BLUE, GREY))
        if "gain_low" in rows:
            axes.hlines(range(len(rows)), rows["gain_low"], rows["gain_high"], color="#1d2329")
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_xlabel(f"Gain a worker, over {plan.best_fixed!r}")
        name_rows(axes, names)

    ranges = " The lines are ranges." if "gain_low" in rows else ""
    ranges += " All allow for workers getting used to a bonus." if plan.model.habituation else ""
    return chart(
        "What each rule gains", f"The schedule is `{plan.policy}`.{ranges}", draw, rows_height(names)
    )


def _policies(plan: BonusPlan) -> Table:
    columns = {
        "policy": ("Rule", ""),
        "utility": ("Value after bonuses", _money(plan)),
        "high_quality": ("Tasks done well", ".2f"),
        "bonuses_paid": ("Bonuses paid", ".2f"),
    }
    caption = f"For one worker over {plan.tasks} tasks. A bonus is paid only when the work is good."
    return table("The rules", plan.policies, columns, f"{caption} {_MEANINGS}", most=len(plan.policies))


def _shortfall(plan: BonusPlan) -> str:
    if plan.shortfall < 1e-6 * plan.stakes.scale * plan.tasks:
        return "If workers behave as the model says, no rule earns more than `optimal`."
    knowing = (
        "" if plan.model.draws is None else ", even one made with no doubt left about how workers behave"
    )
    most = np.format_float_positional(plan.shortfall, 2, fractional=False, trim="-")
    return f"No rule could beat `optimal` by more than about {most} a worker{knowing}."


def _gaming(plan: BonusPlan, gameable: bool) -> Block:
    assert plan.policy is not None
    row = plan.row(plan.policy)
    spec = _money(plan)
    if not gameable:
        return Text("A worker cannot earn more under this schedule by failing on purpose.")
    safe = plan.row(plan.best_fixed)["utility"]
    text = (
        "A worker who knew the schedule and failed on purpose could collect up to "
        f"{row['gaming_gain']:{spec}} on top of an honest worker's {row['bonus_cost']:{spec}}, and bring you "
        f"{row['gamed_utility']:{spec}} in place of {row['utility']:{spec}}."
    )
    if row["gamed_utility"] < safe < row["utility"]:
        share = (row["utility"] - safe) / (row["utility"] - row["gamed_utility"])
        text += f" The schedule beats the best simple rule as long as under {share:.0%} of workers do so."
    return Text(text)


def _visits(plan: BonusPlan, schedule: Schedule) -> pd.DataFrame:
    """For each node that workers reach: the tasks left, the offer, their share, and how good they seem."""
    model = plan.model.estimate
    visits = []
    outcomes = model.outcomes()
    goodness = model.high_quality.mean(axis=0)
    goodness = (goodness - goodness.min()) / (np.ptp(goodness) or 1)
    nodes = np.array([schedule.start])
    beliefs = model.initial[None]
    for left in range(plan.tasks, 0, -1):
        bonus = schedule.nodes[nodes, 0]
        share = beliefs.sum(axis=1) + 1e-300
        visits.append(
            pd.DataFrame({"left": left, "bonus": bonus, "share": share, "belief": beliefs @ goodness / share})
        )
        onward = np.einsum("ni,nxij->nxj", beliefs, outcomes[bonus]).reshape(2 * len(nodes), -1)
        # Histories that meet at a node stay apart here unless they also leave nearly the same belief.
        near = np.round(50 * onward @ goodness / (onward.sum(axis=1) + 1e-300)).astype(int)
        keys, group = np.unique(schedule.nodes[nodes, 1:].ravel() * 64 + near, return_inverse=True)
        nodes = keys // 64
        beliefs = np.stack([np.bincount(group, column) for column in onward.T], axis=1)
    return pd.concat(visits).query("share > 1e-7")


def _policy_map(plan: BonusPlan, schedule: Schedule) -> Chart:
    def draw(figure: Any) -> None:
        from matplotlib.colors import ListedColormap
        from matplotlib.patches import Patch

        axes = figure.subplots()
        colours = offer_colours(plan.model)
        visits = _visits(plan, schedule)
        visits["band"] = np.round(visits["belief"] * 50)
        cells = visits.groupby(["left", "band", "bonus"], as_index=False)["share"].sum()
        cells = cells.sort_values("share").drop_duplicates(["left", "band"], keep="last")
        grid = cells.pivot(index="band", columns="left", values="bonus")
        filled = [grid[left].dropna().reindex(np.arange(51.0), method="nearest") for left in grid]
        look = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
        extent = 0.5, plan.tasks + 0.5, -0.01, 1.01
        shading = {"origin": "lower", "aspect": "auto", "alpha": 0.4, "interpolation": "none"}
        axes.imshow(np.transpose(filled), extent=extent, **shading, **look)
        dots = cells[cells["share"] > 0.002 * max(1, plan.tasks / 20)]
        size = (4 + 250 * dots["share"]) * min(1, 15 / plan.tasks)
        axes.scatter(
            dots["left"], dots["band"] / 50, s=size, c=dots["bonus"], linewidths=0, clip_on=False, **look
        )
        axes.set(xlabel="Tasks left", ylabel="How good the worker seems", xlim=extent[1::-1])
        axes.set_yticks([0, 0.5, 1], ["poor", "unsure", "good"])
        axes.xaxis.get_major_locator().set_params(integer=True)
        keys = [Patch(color=c, label=name) for c, name in zip(colours, offer_names(plan.model), strict=True)]
        legend(figure, handles=keys)

    caption = (
        "The usual offer, by what a worker's record suggests and how many tasks she has left. "
        "Dots show where workers will be, larger where there are more."
    )
    return chart("The schedule", caption, draw, height=3.4)


def _examples(plan: BonusPlan, schedule: Schedule) -> Chart:
    count = min(plan.tasks, _EXAMPLE_TASKS)
    task = np.arange(count)
    records = {
        "Always good": task >= 0,
        "Always poor": task < 0,
        "Starts badly": task >= count // 3,
        "Slips, then\nrecovers": (task < count // 4) | (task >= count // 2),
    }

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        names = offer_names(plan.model)
        for row, record in enumerate(records.values()):
            for place, good in enumerate(record):
                axes.text(place + 1, row, "✓" if good else "✗", ha="center", va="center", size=14)
        offers = np.array(
            [[schedule.offer(record[:t].tolist()) for t in task] for record in records.values()]
        )
        for offer, name, colour in zip(schedule.offers, names, offer_colours(plan.model), strict=True):
            rows, places = np.nonzero(offers == offer)
            axes.scatter(places + 1, rows, s=380, c=colour, marker="s", alpha=0.55, linewidths=0, label=name)
        axes.set(xlim=(0.4, count + 0.6), ylim=(3.6, -0.6), xlabel="Task", xticks=task + 1)
        axes.set_yticks(range(len(records)), list(records))
        legend(figure, markerscale=0.6)

    caption = "The colour is the offer, made before the task. A tick is good work, and a cross is poor work."
    return chart("Four example workers", caption, draw, height=2.6)
