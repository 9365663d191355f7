"""What a pilot can be expected to find, in words."""

from collections.abc import Iterator

from bayescrowd.bonuses import PilotSize


def sentences(size: PilotSize, quality: float, tasks: int) -> Iterator[str]:
    crowd = f"In simulation, with {quality:.0%} of the work good without a bonus, this pilot"
    if size.detectable is None:
        yield f"{crowd} is too small to find any effect reliably."
    else:
        yield f"{crowd} finds a rise of {100 * size.detectable:.1f} points or more four times in five."
    if size.effect is None:
        yield "Add --effect for the workers that a rise needs, and --value-high and --cost for the gain to expect."
    elif size.workers_needed is None:
        yield "On average a bonus improves these workers too little for any pilot to find."
    else:
        yield (
            f"It finds a rise of {100 * size.effect:.1f} points with a chance of {min(size.power or 0, 0.99):.0%}. "
            f"For a chance of 80%, you need {size.workers_needed:,} workers who do {tasks:,} tasks each."
        )
    if size.pilots is not None and size.gain:
        mean, low, high = size.gain
        yield (
            f"{size.pilots['schedule'].sum():,} of {len(size.pilots):,} simulated pilots led to offering bonuses. "
            f"Expect to gain {mean:.2g} a later worker over no bonus (90% range {low:.2g} to {high:.2g})."
        )
