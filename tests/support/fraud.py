"""Generated payments, and a way to make AutoClassifier quick where its quality is not the point."""

import numpy as np
import pandas as pd
import pytest

from manifill.auto import members


def payments(n_rows, seed=0):
    """Fraud is likelier at night, for large amounts, at some shops, and with no age on record."""
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(90 * 86_400, size=n_rows))
    shop, amount = rng.integers(60, size=n_rows), rng.lognormal(3, 1, n_rows).round(2)
    age = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows))
    odds = 2 * (seconds % 86_400 < 4 * 3_600) + np.log(amount) + 2 * (shop % 6 == 0)
    is_fraud = odds + 2 * np.isnan(age) + rng.logistic(size=n_rows) / 2 > 6.5
    frame = pd.DataFrame(
        {
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s"),
            "email": [f"user{seed}-{row}@example.org" for row in range(n_rows)],
            "shop": [f"shop {number}" for number in shop],
            "amount": amount,
            "age": age,
            "items": rng.integers(1, 9, n_rows),
        }
    )
    return frame, np.where(is_fraud, "fraud", "ok")


@pytest.fixture
def quick_members(monkeypatch):
    monkeypatch.setattr(members, "_FEWEST_ROUNDS", 8)
    monkeypatch.setattr(members, "_TREES", 4)
