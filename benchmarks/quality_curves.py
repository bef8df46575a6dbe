"""Prints how far each sampler's rows lie from a sparsely sampled helix and Swiss roll."""

import numpy as np

import manifill
from manifill import datasets

SHAPES = {
    "helix": (datasets.make_helix, datasets.distance_to_helix, 40),
    "Swiss roll": (datasets.make_swiss_roll, datasets.distance_to_swiss_roll, 120),
}
DEFAULTS = ["SMOTE", "KDESampler", "PCASampler", "DAESampler", "LocalManifoldSampler"]
CURVED = [
    manifill.DAESampler(
        hidden_layers=(32,) * 4, start="between", training_noise=0.15, jitter=0, steps=2000
    ),
    manifill.LocalManifoldSampler(k_neighbors=2, borrow=0, spread=0.5),
]


def measure(sampler, shape, seeds):
    """The new rows' mean distance to the true shape, and to the nearest training row."""
    make, distance, count = SHAPES[shape]
    results = []
    for seed in seeds:
        real = make(count, random_state=seed)
        others = np.random.default_rng(seed).uniform(real.min(0), real.max(0), (600, 3))
        X, y = np.vstack([real, others]), np.repeat([1, 0], [count, len(others)])
        new = sampler.set_params(random_state=seed).fit(X, y).sample(1000)[0]
        results.append([distance(new).mean(), manifill.knn(real, 1, new)[0].mean()])
    return np.mean(results, axis=0)


if __name__ == "__main__":
    print("sampler | helix: to the shape, to a training row | Swiss roll: the same")
    samplers = [getattr(manifill, name)() for name in DEFAULTS]
    for sampler in [*samplers, manifill.SMOTE(k_neighbors=2), *CURVED]:
        name = " ".join(repr(sampler).split())
        cells = [f"{x:.3f}" for shape in SHAPES for x in measure(sampler, shape, range(10, 20))]
        print(name, *cells, sep=" | ")
