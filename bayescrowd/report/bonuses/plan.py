"""The report on a bonus plan: the decision, the policies compared, and the schedule at work."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.bonuses import BonusPlan, Schedule
from bayescrowd.report.bonuses.states import offer_colours, offer_names, state_blocks
from bayescrowd.report.charts import BLUE, GREY, chart
from bayescrowd.report.page import Block, Caution, Chart, Section, Table, Text, table

_EXAMPLE_TASKS = 12
_MEANINGS = (
    "`optimal` plans to the last task, and `lookahead` only so many tasks ahead. `mls-mdp` acts on a "
    "worker's likeliest state, and `q-mdp` plans as if her state will soon be known."
)


def sections(plan: BonusPlan, states: bool = True) -> list[Section]:
    """Turn `states` off when the page already shows the fit that the plan came from."""
    if plan.schedule is None:
        return [Section("Bonuses", plan.reason)]
    said = {warning.code: warning.message for warning in plan.warnings}
    blocks: list[Block] = [Caution(said["assumed-random"])] if "assumed-random" in said else []
    if plan.reason:
        blocks.append(Text("The policies below were compared before deciding against bonuses."))
    blocks += [_gains(plan), _policies(plan), Text(_shortfall(plan))]
    if len(plan.schedule.nodes) > plan.tasks:
        blocks += [
            _policy_map(plan, plan.schedule),
            _examples(plan, plan.schedule),
            _gaming(plan, said.get("gameable")),
        ]
    blocks += state_blocks(plan.model) if states else []
    doubts = [said[code] for code in ("gain-uncertain", "habituation") if code in said]
    return [Section("Bonuses", " ".join([_decision(plan), *doubts]), blocks)]


def _money(plan: BonusPlan) -> str:
    """A format with enough decimals for the stakes."""
    return f",.{int(np.clip(3 - np.floor(np.log10(plan.stakes.scale * plan.tasks)), 0, 8))}f"


def _decision(plan: BonusPlan) -> str:
    assert plan.policy is not None
    row = plan.row(plan.policy)
    spec = _money(plan)
    if plan.policy == "none":
        return f"Offer no bonus{' above the lowest level' if plan.model.levels[0] else ''}. {plan.reason}".strip()
    fixed = _fixed_in_words(plan)
    worth = f"A worker's {plan.tasks} tasks are then worth {row['utility']:{spec}} to you after bonuses"
    if not float(f"{row['gain']:{spec.replace(',', '')}}"):
        return f"Follow `schedule.json`, or simply give {fixed}, which is as good. {worth}."
    spread = (
        f" (90% range {row['gain_low']:+{spec}} to {row['gain_high']:+{spec}})" if "gain_low" in row else ""
    )
    return (
        f"Follow `schedule.json`. {worth}, which is {abs(row['gain']):{spec}} "
        f"{'more' if row['gain'] > 0 else 'less'} than the best fixed policy, {fixed}{spread}. "
        f"Expect to pay {row['bonus_cost']:{spec}} a worker in bonuses."
        + (" This assumes that the pilot's offers were random." if plan.model.confounding else "")
    )


def _fixed_in_words(plan: BonusPlan) -> str:
    name = offer_names(plan.model)[plan.schedules[plan.best_fixed].nodes[0, 0]]
    article = {"no bonus": "", "bonus": "a "}.get(name, "an ")
    return f"{article}{name} {'at all' if name == 'no bonus' else 'on every task'}"


def _gains(plan: BonusPlan) -> Chart:
    rows = plan.policies

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.barh(rows["policy"], rows["gain"], color=np.where(rows["policy"] == plan.policy, BLUE, GREY))
        if "gain_low" in rows:
            axes.hlines(rows["policy"], rows["gain_low"], rows["gain_high"], color="#1d2329")
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_xlabel(f"Gain per worker over the best fixed policy ({plan.best_fixed})")
        axes.invert_yaxis()

    ranges = " Lines show 90% ranges." if "gain_low" in rows else ""
    ranges += " All allow for workers getting used to a bonus." if plan.model.habituation else ""
    return chart("What each policy gains", f"`schedule.json` holds `{plan.policy}`.{ranges}", draw)


def _policies(plan: BonusPlan) -> Table:
    columns = {
        "policy": ("Policy", ""),
        "utility": ("Value after bonuses", _money(plan)),
        "high_quality": ("Tasks of high quality", ".2f"),
        "bonuses_paid": ("Bonuses paid", ".2f"),
    }
    caption = (
        f"For one worker over {plan.tasks} tasks. A bonus is paid only when the work is of high quality."
    )
    return table("The policies", plan.policies, columns, f"{caption} {_MEANINGS}", most=len(plan.policies))


def _shortfall(plan: BonusPlan) -> str:
    if plan.shortfall < 1e-6 * plan.stakes.scale * plan.tasks:
        return "If workers behave as the model says, no policy earns more than `optimal`."
    knowing = (
        "" if plan.model.draws is None else ", even one made with no doubt left about how workers behave"
    )
    most = np.format_float_positional(plan.shortfall, 2, fractional=False, trim="-")
    return f"No policy could beat `optimal` by more than about {most} a worker{knowing}."


def _gaming(plan: BonusPlan, warning: str | None) -> Block:
    assert plan.policy is not None
    row = plan.row(plan.policy)
    spec = _money(plan)
    if not warning:
        return Text("A worker cannot earn more under this schedule by failing on purpose.")
    safe = plan.row(plan.best_fixed)["utility"]
    text = (
        f"{warning} At best she would collect "
        f"{row['gaming_gain']:{spec}} on top of an honest worker's {row['bonus_cost']:{spec}}, and bring you "
        f"{row['gamed_utility']:{spec}} in place of {row['utility']:{spec}}."
    )
    if row["gamed_utility"] < safe < row["utility"]:
        share = (row["utility"] - safe) / (row["utility"] - row["gamed_utility"])
        text += f" The schedule beats the best fixed policy as long as under {share:.0%} of workers do so."
    return Caution(text)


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
        axes.set_yticks([0, 0.5, 1], ["surely in the\nworst state", "halfway", "surely in the\nbest state"])
        axes.xaxis.get_major_locator().set_params(integer=True)
        keys = [Patch(color=c, label=name) for c, name in zip(colours, offer_names(plan.model), strict=True)]
        figure.legend(handles=keys, loc="outside upper center", ncols=min(len(keys), 4))

    caption = (
        "The usual offer, by what a worker's record suggests and how many tasks she has left. "
        "Dots show where workers will be, larger where there are more."
    )
    return chart("The schedule", caption, draw, height=3.8)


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
            axes.scatter(places + 1, rows, s=650, c=colour, marker="s", alpha=0.55, linewidths=0, label=name)
        axes.set(xlim=(0.4, count + 0.6), ylim=(3.6, -0.6), xlabel="Task", xticks=task + 1)
        axes.set_yticks(range(len(records)), list(records))
        figure.legend(loc="outside upper center", ncols=min(len(names), 4), markerscale=0.5)

    caption = "The colour is the offer, made before the task. A tick is high-quality work and a cross is low."
    return chart("Four example workers", caption, draw, height=3.0)
