from functools import partial

import numpy as np
import torch
from imblearn.over_sampling import SMOTE

from inputs import KINDS, imbalanced
from manifill import DAESampler, KDESampler, LocalManifoldSampler, PCASampler
from races import Race, as_test, same_counts

SIZES = [(200_000, 20_000, 32), (50_000, 5_000, 784), (284_807, 492, 30)]
SURVEY = [
    *((61_003, 4_099, 45, kind, np.float32) for kind in KINDS),
    (20_000, 2_000, 784, "noise", np.float64),
    (5_000, 20, 300, "manifold", np.float64),
]


def race(sampler, rows, minority, columns, *details):
    kind = f", {details[0]}, {details[1].__name__}" if details else ""
    return Race(
        f"{sampler.__name__}, {rows:,} / {minority:,} / {columns}{kind}",
        partial(imbalanced, rows, minority, columns, *details),
        sampler(random_state=0).fit_resample,
        {"imbalanced-learn's SMOTE": SMOTE(random_state=0).fit_resample},
        same_counts,
        survey=bool(details) or minority != SIZES[0][1],
    )


def plain_torch_loop(X, y, steps):
    """The same layers and steps through autograd and torch.optim, with no checks or bounds."""
    rows = torch.tensor((X[y == 1] - X.mean(0)) / X.std(0), dtype=torch.float32)
    network = torch.nn.Sequential(
        torch.nn.Linear(X.shape[1], 64), torch.nn.Tanh(), torch.nn.Linear(64, X.shape[1])
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(rows + 0.2 * torch.randn_like(rows)), rows).backward()
        optimizer.step()
    with torch.no_grad():
        seeds = rows[torch.randint(len(rows), (len(X) - 2 * len(rows),))]
        new = network(seeds + 2 * torch.randn_like(seeds)).numpy() * X.std(0) + X.mean(0)
    return np.vstack([X, new]), np.append(y, np.ones(len(new), y.dtype))


def autoencoder_race(columns, steps, **options):
    return Race(
        f"DAESampler, 25 x {columns}, {steps} steps",
        partial(imbalanced, 275, 25, columns),
        DAESampler(steps=steps, random_state=0).fit_resample,
        {"plain torch loop": partial(plain_torch_loop, steps=steps)},
        same_counts,
        **options,
    )


test_manifold = as_test(
    [
        *(
            race(sampler, *size)
            for sampler in (PCASampler, KDESampler, LocalManifoldSampler)
            for size in SIZES + SURVEY
        ),
        autoencoder_race(256, 100),
    ]
)
