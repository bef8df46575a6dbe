"""The conformance score m(D) = F(D) / dim(D), by any of twelve estimators of F."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from manifill._blas import blas_threads, one_blas_thread
from manifill._checks import check_choice, check_integer, resolve_key
from manifill._limits import cpu_limit
from manifill._progress import progress, tracked
from manifill._types import Seed
from manifill.dimension import model_fit, parallel, scree
from manifill.dimension.comparison_data import comparison_data
from manifill.dimension.factors import fit_minres
from manifill.dimension.result import Conformance, Estimate
from manifill.dimension.sample import Sample, read_sample

_DEFAULT_MAX_FACTORS = 8
# Threads gain nothing on smaller eigenproblems, and on a busy machine they stall them.
_SIZE_WORTH_THREADS = 400


class _Study:
    """The work that the estimators share."""

    def __init__(self, sample: Sample, max_factors: int, seed: int, threads: int) -> None:
        self.sample, self.max_factors, self.seed, self.threads = sample, max_factors, seed, threads
        self.data = data = sample.correlate()
        self.most = most = min(max_factors, data.rank)
        counts = partial(tracked, range(1, most + 1), "Fitting factors", most)
        self.fits = cache(lambda: [fit_minres(data, count) for count in counts()])


class _Method(NamedTuple):
    estimate: Callable[[_Study], Estimate]
    fewest_columns: int = 2
    is_capped: bool = False  # by max_factors


def _criterion(size_for_penalty: Callable[[int], float]) -> _Method:
    def estimate(study: _Study) -> Estimate:
        return model_fit.information_criterion(study.data, study.fits(), size_for_penalty)

    return _Method(estimate, fewest_columns=4, is_capped=True)


_METHODS = {
    "pl": _Method(lambda study: scree.profile_likelihood(study.data.eigenvalues), 3),
    "fact": _Method(lambda study: parallel.factors(study.data, study.seed, study.threads)),
    "comp": _Method(lambda study: parallel.components(study.data, study.seed, study.threads)),
    "map": _Method(
        lambda study: model_fit.minimum_average_partial(study.data, study.most), is_capped=True
    ),
    "vss": _Method(
        lambda study: model_fit.very_simple_structure(study.data, study.fits()), is_capped=True
    ),
    "bic": _criterion(lambda n_rows: n_rows),
    "abic": _criterion(lambda n_rows: (n_rows + 2) / 24),
    "pa": _Method(lambda study: parallel.above_random_mean(study.data, study.seed, study.threads)),
    "cd": _Method(
        lambda study: comparison_data(study.sample, study.data, study.most, study.seed),
        is_capped=True,
    ),
    "mean": _Method(lambda study: scree.above_mean(study.data.eigenvalues), 1),
    "oc": _Method(lambda study: scree.optimal_coordinates(study.data.eigenvalues), 3),
    "af": _Method(lambda study: scree.acceleration_factor(study.data.eigenvalues), 3),
}
METHODS = tuple(_METHODS)


def _run(study: _Study, name: str) -> Conformance:
    method, data = _METHODS[name], study.data
    if data.n_columns >= method.fewest_columns:
        estimate = method.estimate(study)
    else:
        reason = (
            f"Method {name!r} has no degrees of freedom left: it needs {method.fewest_columns} "
            f"numeric columns that vary, and X has {data.n_columns}."
        )
        estimate = Estimate(None, np.empty(0), notes=(reason,))
    return Conformance(
        method=name,
        n_factors=estimate.n_factors,
        n_columns=data.n_columns,
        n_rows=data.n_rows,
        eigenvalues=data.eigenvalues,
        curve=estimate.curve,
        details=estimate.details,
        hit_max_factors=method.is_capped and estimate.n_factors == study.max_factors < data.rank,
        notes=study.sample.notes + estimate.notes,
    )


def conformance_all(
    X: Any,
    methods: Iterable[str] | None = None,
    max_factors: int | None = None,
    random_state: Seed = None,
) -> dict[str, Conformance]:
    """Run several estimators of `conformance` on one table, sharing their work.

    Parameters
    ----------
    X, max_factors, random_state
        As for `conformance`. A seed gives each method the result that it gives there.
    methods : iterable of str or None
        None means all twelve, in the order of `METHODS`.

    Returns
    -------
    dict of str to Conformance
        A method with no degrees of freedom left has `n_factors` None, and says why in `notes`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 30)) + rng.normal(size=(300, 30))
    >>> results = conformance_all(X, ["pl", "map", "pa"], random_state=0)
    >>> {method: result.n_factors for method, result in results.items()}
    {'pl': 3, 'map': 3, 'pa': 3}
    """
    if methods is None:
        methods = METHODS
    elif isinstance(methods, str) or not isinstance(methods, Iterable):
        raise TypeError(f"methods must be a list of names or None, not {methods!r}.")
    names = [check_choice(name, "method", METHODS) for name in methods]
    most = _DEFAULT_MAX_FACTORS if max_factors is None else max_factors
    most = check_integer(most, "max_factors")
    key = resolve_key(random_state)
    sample, threads = read_sample(X), min(blas_threads(), cpu_limit())
    is_small = min(sample.table.n_rows, len(sample.columns)) < _SIZE_WORTH_THREADS
    with one_blas_thread() if is_small else nullcontext(), progress("Counting factors"):
        study = _Study(sample, most, key, threads)
        return {name: _run(study, name) for name in names}


def conformance(
    X: Any, method: str = "comp", max_factors: int | None = None, random_state: Seed = None
) -> Conformance:
    """Test whether a table lies near a low-dimensional manifold.

    The score is the number of factors in the columns' correlations over the number of columns.
    It describes the table; `compare` measures which sampler works on it.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        All classes together, without the labels. Constant and categorical columns are left out.
        So are rows with missing values, unless too few would remain.
    method : str
        One of "pl", "fact", "comp", "map", "vss", "bic", "abic", "pa", "cd", "mean", "oc", "af".
    max_factors : int or None
        The most factors that map, vss, bic, abic and cd try. None means 8.
    random_state : int, Generator or None
        Seeds the simulations of comp, fact, pa and cd.

    Returns
    -------
    Conformance
        With `n_factors`, `score`, `conforms`, `eigenvalues`, `curve` and more.

    Raises
    ------
    ValueError
        If X has so few columns that the method has no degrees of freedom left.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 30)) + rng.normal(size=(300, 30))
    >>> print(conformance(X, random_state=0))
    comp: 3 factors in 30 columns, 300 rows; score 0.100, conforms (below 0.176)
    """
    (result,) = conformance_all(X, [method], max_factors, random_state).values()
    if result.n_factors is None:
        raise ValueError(result.notes[-1])
    return result
