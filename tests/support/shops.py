"""A table with every kind of column that snapping knows."""

import numpy as np
import pandas as pd

CODES = [4829.0, 5411.0, 5812.0, 7995.0]
RANKS = {"bronze": 3.0, "gold": 11.0, "iron": 1.0, "silver": 7.0}


def shop(n_rows=800, n_rare=80):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_rows) < n_rare).astype(int)
    visits, net = rng.poisson(2 + y).astype(float), rng.lognormal(4 + y / 2, 0.7).round(2)
    tax = (net * rng.choice([0.07, 0.19], n_rows)).round(2)
    grade, by_card = rng.choice(list(RANKS), n_rows), rng.random(n_rows) < 0.7
    colours = np.eye(4)[rng.choice(4, n_rows, p=[0.5, 0.3, 0.15, 0.05])]
    X = pd.DataFrame(
        {
            "score": rng.normal(y),
            "flag": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows) < 0.3),
            "visits": visits,
            "scaled_flag": ((rng.random(n_rows) < 0.2) - 0.213) / 0.409,
            "scaled_visits": (rng.poisson(4, n_rows) - 4.03) / 1.97,
            "code": rng.choice(CODES, n_rows),
            "limit": np.where(y, 0.4375, rng.random(n_rows)),
            **dict(zip(["red", "green", "blue", "grey"], colours.T, strict=True)),
            "net": net,
            "tax": tax,
            "total": (net + tax).round(2),
            "card": by_card,
            "cash": ~by_card,
            "grade": grade,
            "rank": [RANKS[each] for each in grade],
        }
    )
    return X, y
