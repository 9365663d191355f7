"""Write sample_tasks.csv, 600 simulated restaurant reviews, and sample_votes.csv, two simulated votes on 400."""

from pathlib import Path

import numpy as np
import pandas as pd

THINGS = (
    "The soup",
    "Our waiter",
    "The bread",
    "Dessert",
    "The terrace",
    "The wine list",
    "The fish",
    "Coffee",
)
WORDS = {
    "positive": (
        "a delight",
        "superb",
        "better than we hoped",
        "worth the trip",
        "lovely",
        "spot on",
        "a treat",
    ),
    "neutral": ("as expected", "about average", "nothing special", "all right", "much as usual", "passable"),
    "negative": (
        "a letdown",
        "dreadful",
        "worse than last time",
        "not worth it",
        "a mess",
        "hard to forgive",
    ),
}
ASIDES = "We came on a Sunday.", "It is near the station.", "We had booked.", "There were four of us.", ""
TASKS = 600
VOTED = 400
WORKERS = 12


def review(rng, mood):
    """Most of its remarks have the review's mood."""
    moods = [mood if rng.random() < 0.7 else rng.choice(list(WORDS)) for _ in range(2)]
    things = rng.choice(THINGS, 3, replace=False)
    remarks = [
        f"{thing} was {rng.choice(WORDS[each])}." for thing, each in zip(things, [mood, *moods], strict=True)
    ]
    return " ".join([rng.choice(ASIDES), *rng.permutation(remarks)]).strip()


def main():
    rng = np.random.default_rng(0)
    folder = Path(__file__).parent
    truth = rng.choice(list(WORDS), TASKS, p=[0.45, 0.2, 0.35])
    names = [f"review{number:03}" for number in range(TASKS)]
    tasks = pd.DataFrame(
        {"task": names, "text": [review(rng, mood) for mood in truth], "simulated_answer": truth}
    )
    tasks.to_csv(folder / "sample_tasks.csv", index=False)
    care = rng.uniform(0.5, 0.9, WORKERS)
    votes = [
        (
            names[task],
            f"SIM{worker + 1:02}",
            truth[task] if rng.random() < care[worker] else rng.choice(list(WORDS)),
        )
        for task in range(VOTED)
        for worker in rng.choice(WORKERS, 2, replace=False)
    ]
    pd.DataFrame(votes, columns=["task", "worker", "label"]).to_csv(folder / "sample_votes.csv", index=False)


if __name__ == "__main__":
    main()
