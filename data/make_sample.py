"""Write sample_batch.csv: a simulated batch in the format of an MTurk download. Nobody in it is real.

Run `python data/make_sample.py`. The true labels go to sample_truth.csv, and a random part of them to sample_check.csv.
"""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

TASKS, WORKERS, VOTES = 300, 40, 5
CHECKED = 100
GUESSERS, CONSTANT = 4, 2
GOLD_SHARE, BONUS_SHARE, BONUS = 0.15, 0.3, 0.05
CLASSES = ["negative", "neutral", "positive"]
PREVALENCE = [0.3, 0.2, 0.5]
THINGS = ["kettle", "backpack", "desk lamp", "keyboard", "tent", "blender", "umbrella", "bicycle pump"]
# For each class, clear wordings and then murky ones.
WORDINGS = [
    (["broke in a week", "is a waste of money"], ["looked better in the picture"]),
    (["arrived on Tuesday", "comes in two colours"], ["is more or less what I expected"]),
    (["works beautifully", "is worth every cent"], ["is not bad at all, considering"]),
]
# An honest worker is attentive (0) or drifting (1). A bonus keeps her attentive, or brings her back.
SWITCH = {False: (0.12, 0.03), True: (0.01, 0.45)}
DRIFTING_ACCURACY = 0.45
START = datetime(2025, 3, 3, 9, 0, 0)
HEADER = """HITId HITTypeId Title Description Keywords Reward CreationTime MaxAssignments RequesterAnnotation
AssignmentDurationInSeconds AutoApprovalDelayInSeconds Expiration NumberOfSimilarHITs LifetimeInSeconds
AssignmentId WorkerId AssignmentStatus AcceptTime SubmitTime AutoApprovalTime ApprovalTime RejectionTime
RequesterFeedback WorkTimeInSeconds LifetimeApprovalRate Last30DaysApprovalRate Last7DaysApprovalRate
Input.review Input.gold Input.bonus Answer.sentiment.label Approve Reject"""


def stamp(moment):
    return moment.strftime("%a %b %d %H:%M:%S PST %Y")


def make_task(number, rng):
    truth, murky = rng.choice(3, p=PREVALENCE), rng.random() < 0.2
    return {
        "id": f"SIMULATEDHIT{number:018}",
        "truth": truth,
        "murky": murky,
        "review": f"Order {1001 + number}: the {rng.choice(THINGS)} {rng.choice(WORDINGS[truth][int(murky)])}.",
        "gold": CLASSES[truth] if rng.random() < GOLD_SHARE else "",
        "bonus": rng.random() < BONUS_SHARE,
    }


def answers(worker, tasks, rng):
    """The worker's label and seconds for each of her tasks, in order."""
    care, drifting = rng.uniform(0.9, 0.99), rng.random() < 0.3
    for task in tasks:
        drifting ^= rng.random() < SWITCH[task["bonus"]][int(drifting)]
        accuracy = (DRIFTING_ACCURACY if drifting else care) * (0.85 if task["murky"] else 1)
        if worker < GUESSERS + CONSTANT:
            yield rng.integers(3) if worker < GUESSERS else 2, rng.integers(2, 7)
        else:
            label = task["truth"] if rng.random() < accuracy else (task["truth"] + rng.integers(1, 3)) % 3
            yield label, 3 + int(rng.lognormal(2.0 if drifting else 2.8, 0.4))


def row(task, worker, label, accepted, seconds):
    submitted = accepted + timedelta(seconds=seconds)
    batch = ["SIMULATEDHITTYPE00000000000001", "Simulated sample: sentiment of a review", "Simulated data"]
    terms = ["simulated", "$0.05", stamp(START), VOTES, "BatchId:1;", 3600, 259200]
    work = [
        f"SIMULATEDWORK{task['id'][-4:]}{worker[-2:]:0>13}",
        worker,
        "Submitted",
        stamp(accepted),
        stamp(submitted),
    ]
    outcome = [stamp(submitted + timedelta(days=3)), "", "", "", seconds, *["0% (0/0)"] * 3]
    content = [task["review"], task["gold"], f"{BONUS * task['bonus']:.2f}", CLASSES[label]]
    # As in a real download, the row stops before the Approve and Reject columns.
    return [task["id"], *batch, *terms, stamp(START + timedelta(days=4)), "", "", *work, *outcome, *content]


def main():
    rng = np.random.default_rng(0)
    tasks = [make_task(number, rng) for number in range(TASKS)]
    appetite = rng.gamma(3, size=WORKERS)
    panels = [rng.choice(WORKERS, VOTES, replace=False, p=appetite / appetite.sum()) for _ in tasks]
    rows = []
    for worker, number in enumerate(rng.permutation(WORKERS)):
        own = [tasks[place] for place in rng.permutation(TASKS) if worker in panels[place]]
        clock = START + timedelta(minutes=int(rng.integers(5, 600)))
        for task, (label, seconds) in zip(own, answers(worker, own, rng), strict=True):
            rows.append(row(task, f"ASIMULATED{number:02}", label, clock, int(seconds)))
            clock += timedelta(seconds=int(seconds) + 2)
    folder = Path(__file__).parent
    with (folder / "sample_batch.csv").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([HEADER.split(), *sorted(rows)])
    truths = [(task["id"], CLASSES[task["truth"]]) for task in tasks]
    checked = [truths[place] for place in rng.permutation(TASKS)[:CHECKED]]
    for name, gold in ("sample_truth.csv", truths), ("sample_check.csv", checked):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([("task", "gold"), *gold])


if __name__ == "__main__":
    main()
