"""The other files' races again, on real data sets and through each container."""

from dataclasses import replace
from functools import partial
from itertools import cycle

from sklearn.preprocessing import scale

import bench_compare
import bench_family
import bench_kernels
import bench_manifold
import bench_svm
from inputs import CONTAINERS, REAL, real
from manifill import KDESampler, LocalManifoldSampler, PCASampler, linear_kernel, rbf_kernel
from races import as_test

MOST_SVM_ROWS = 3_000  # The peers take minutes on more.
SAMPLERS = ("SMOTE", "ADASYN", "SMOTEENN", "SMOTETomek", *bench_family.CLEANERS)
WITHOUT_A_BORDER = "gamma_left"  # There imbalanced-learn's borderline samplers add too few rows.


def table(name, container, most_rows=None):
    X, y = real(name)
    step = 1 + (len(X) - 1) // (most_rows or len(X))
    return CONTAINERS[container](scale(X[::step])), y[::step]


def races(name, container):
    def moved(race, data, title=None):
        title = f"{title or race.title.split(',')[0]}, {name}, {container}"
        return replace(race, title=title, data=data, goal=1, survey=True)

    whole, part = partial(table, name, container), partial(table, name, container, MOST_SVM_ROWS)
    family = partial(bench_family.race, container=container, survey=True)
    for sampler in SAMPLERS:
        yield moved(family(sampler), whole)
    for sampler in (PCASampler, KDESampler, LocalManifoldSampler):
        race = bench_manifold.race(sampler, 0, 0, 0)
        yield moved(replace(race, peers=family("SMOTE").peers), whole)
    for kernel in ("rbf", "linear"):
        race = bench_svm.fit_race(kernel, part, kernel=kernel)
        yield moved(race, part, race.title)
    for kernel in (rbf_kernel, linear_kernel):
        race = bench_kernels.race(kernel, 0, 0, 0, container=container)
        yield moved(race, lambda: (part()[0], part()[0][1:]))
    if name != WITHOUT_A_BORDER:
        yield moved(family("BorderlineSMOTE"), whole)
        yield moved(family("ProWSyn"), whole)
        yield moved(family("SVMSMOTE"), part)
        yield moved(bench_compare.race(0, 0), lambda: (*table(name, container, 1_000), "rbf"))


test_real = as_test([race for pair in zip(REAL, cycle(CONTAINERS)) for race in races(*pair)])
