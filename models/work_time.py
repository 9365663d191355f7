"""A model to copy: a worker who hurries is less often right.

bayescrowd fit data/sample_batch.csv --model models/work_time.py --out results/work_time
"""

import numpy as np
import pymc as pm

from bayescrowd.models import coordinates, observe


def build(log):
    if "seconds" not in log.details:
        raise ValueError("this model needs work times, and the log has none")
    spent = np.log1p(log.details["seconds"])
    patience = ((spent - spent.mean()) / spent.std()).fillna(0).to_numpy()
    classes = len(log.classes)

    with pm.Model(coords=coordinates(log)) as model:
        prevalence = pm.Dirichlet("prevalence", np.ones(classes), dims="truth")
        # Votes alone cannot tell a good crowd from one that gives the opposite answers. So it must beat chance.
        crowd = pm.TruncatedNormal("crowd", 1, 0.7, lower=-np.log(classes - 1))
        spread = pm.HalfNormal("spread", 1)
        ability = crowd + spread * pm.Normal("offset", dims="worker")
        time_effect = pm.Normal("time_effect", 0, 0.5)

        right = pm.math.sigmoid(ability[log.worker] + time_effect * patience)[:, None]
        # One row a vote, one column for each class that its task might truly have.
        chance = pm.math.where(np.eye(classes, dtype=bool)[log.label], right, (1 - right) / (classes - 1))
        observe(log, prevalence, pm.math.log(chance))
    return model
