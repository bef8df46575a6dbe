"""Sampling in an embedding (Bellinger, Drummond and Japkowicz, 2016): map, perturb, map back.

    new row = inverse(sqrt(1 - spread²) * scores of the seed + spread * their deviations * z)

Scores are centred on the class's mean, and z is standard normal. For PCA the inverse is linear, so
the new rows are Gaussian around their seed's shrunken projection.
"""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from manifill._checks import check_choice, check_integer, check_number, check_offers
from manifill._estimators import seeded_where_unset
from manifill._stored import record
from manifill._types import Floats
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.components import Scatter, blas_threads_for
from manifill.samplers.machinery.decoded import Decoded
from manifill.samplers.machinery.manifold import ManifoldSampler, check_spread, given_or, kept_share
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.projection import Gaussians, Projection
from manifill.samplers.machinery.units import StandardUnits

_SHARE = 0.95
# With more rows and columns than this, a full decomposition would take longer than all of SMOTE.
_LARGE, _MOST_ESTIMATED = 100, 32


def _spread(spread: float | str, n_rows: int) -> float:
    return given_or(spread, 0.6 * min(1, 25 / n_rows) ** 0.25)


def project(
    scatter: Scatter, units: StandardUnits, n_components: Any, spread: float | str
) -> Projection:
    """`n_components` is a count, a share of the variance, or "auto"."""
    n_rows, spread = scatter.n_rows, _spread(spread, scatter.n_rows)
    if n_components != "auto" or min(scatter.values.shape) <= _LARGE:
        variances, axes = scatter.components(_SHARE if n_components == "auto" else n_components)
    else:
        variances, axes = scatter.estimated_components(_SHARE, _MOST_ESTIMATED)
        if scatter.count_holding(_SHARE, variances) > len(axes):
            # All are kept, so none need be found: any factor of the covariance gives that noise.
            factor = spread / (n_rows - 1) ** 0.5 * scatter.factor()
            return Projection(units, None, scatter.largest_rank, kept_share(spread), factor)
    factor = spread * np.sqrt(variances * n_rows / (n_rows - 1))[:, None] * axes
    return Projection(units, axes, len(axes), kept_share(spread), factor)


@parameters
class _ScoreSampler(ManifoldSampler):
    spread: float | str = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_spread(self.spread, "spread")


@parameters
class PCASampler(_ScoreSampler):
    """Project a class on its leading principal components, perturb the scores and map back.

    Parameters
    ----------
    n_components : int, float or str, default="auto"
        A count, a share of the class's variance, or a method of `conformance` that counts the
        class's factors. At least one is kept, and no more than the class's rank. "auto" is
        0.95, but a class of over 100 rows and 100 columns keeps all if 32 do not hold that share.
    spread : float or "auto", default="auto"
        The noise's deviation, as a multiple of each component's. Scores are first shrunk by as
        much as keeps their variance. "auto" is 0.6 up to 25 rows, and less for more.
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    n_components_ : dict
        The number of components kept, by class.

    Examples
    --------
    >>> from manifill import PCASampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> PCASampler(random_state=0).fit(X, y).n_components_
    {1: 1}
    """

    n_components: int | float | str = "auto"

    _reported_by_class = ("n_components_",)

    @property
    def _counts_factors(self) -> bool:
        return isinstance(self.n_components, str) and self.n_components != "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self._counts_factors:
            from manifill.dimension import METHODS

            check_choice(self.n_components, "n_components", ("auto", *METHODS))
        elif isinstance(self.n_components, Integral):
            check_integer(self.n_components, "n_components")
        elif self.n_components != "auto":
            check_number(self.n_components, "n_components", high=1, above_low=True)

    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> Gaussians:
        with blas_threads_for(rows):
            wanted = (
                self._factors(rows, minority.key) if self._counts_factors else self.n_components
            )
            projection = project(Scatter.of(rows), units, wanted, self.spread)
            minority.report("n_components_", projection.n_components)
            return projection.model(rows)

    def _factors(self, rows: Floats, key: int) -> int:
        from manifill.dimension import conformance_all

        [result] = conformance_all(rows, [str(self.n_components)], random_state=key).values()
        return len(rows) if result.n_factors is None else max(1, result.n_factors)


@parameters
class EmbeddingSampler(_ScoreSampler):
    """Embed a class with any invertible transformer, perturb the scores and map back.

    Parameters
    ----------
    embedding : scikit-learn transformer with `inverse_transform`
        A clone is fitted to each class, on columns less the class's mean and over the table's
        deviation. A `random_state` of None in it is replaced by one from this sampler's.
    spread : float or "auto", default="auto"
        As for `PCASampler`.
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Examples
    --------
    >>> from sklearn.decomposition import KernelPCA
    >>> from manifill import EmbeddingSampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> embedding = KernelPCA(2, kernel="rbf", fit_inverse_transform=True, alpha=0.01)
    >>> EmbeddingSampler(embedding, random_state=0).fit_resample(X, y)[0].shape
    (14, 2)
    """

    embedding: Any = field(kw_only=False)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_offers(
            self.embedding, "embedding", "get_params", "fit_transform", "inverse_transform"
        )

    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> Decoded:
        embedding = seeded_where_unset(self.embedding, minority.key)
        spread = _spread(self.spread, len(rows))
        try:
            scores, kept = np.asarray(embedding.fit_transform(rows), float), kept_share(spread)
            centres = kept * scores + (1 - kept) * scores.mean(axis=0)
            inverse = Inverse(embedding, centres, spread * scores.std(axis=0, ddof=1))
            return Decoded.of(inverse, units, minority)
        except ValueError as error:
            raise ValueError(
                f"embedding failed on class {minority.label!r}, of {len(rows)} rows: {error}"
            ) from error


@record("inverse embedding")
@dataclass
class Inverse:
    embedding: Any
    centres: Floats
    deviations: Floats

    def __call__(self, draw: Draw) -> Floats:
        scores = self.centres[draw.seeds] + self.deviations * draw.normals(len(self.deviations))
        rows = np.asarray(self.embedding.inverse_transform(scores), np.float64)
        if not np.isfinite(rows).all():
            raise ValueError("inverse_transform gave NaN or infinity; try a smaller spread.")
        return rows
