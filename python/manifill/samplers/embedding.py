"""Sampling in an embedding (Bellinger, Drummond and Japkowicz, 2016): map, perturb, map back."""

from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from manifill import _core
from manifill._checks import check_choice, check_integer, check_number
from manifill._types import Floats
from manifill.samplers.base import parameters
from manifill.samplers.components import Mixtures, Products, blas_threads_for
from manifill.samplers.decoded import Decoded, normals
from manifill.samplers.manifold import (
    ManifoldSampler,
    Scattered,
    Space,
    check_spread,
    given_or,
    kept_share,
)
from manifill.samplers.model import Draw, Model
from manifill.samplers.population import Group, Population
from manifill.tables import Labels

_SHARE = 0.95
# With more rows and columns than this, a full decomposition would take longer than all of SMOTE.
_LARGE, _MOST_ESTIMATED = 100, 32
_MOST_MIXED = 300  # rows, beyond which the products of all their pairs cost too much
_MOST_ROTATED_DIRECTLY = 128  # beyond which the fast cosine transform wins


@parameters
class _ScoreSampler(ManifoldSampler):
    spread: float | str = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_spread(self.spread, "spread")

    def _spread(self, n_rows: int) -> float:
        return given_or(self.spread, 0.6 * min(1, 25 / n_rows) ** 0.25)

    def _perturbation(self, variances: Floats, n_rows: int) -> tuple[float, Floats]:
        """The factor on centred scores, and the deviations of the noise that is then added."""
        spread = self._spread(n_rows)
        return kept_share(spread), spread * np.sqrt(variances * (n_rows / (n_rows - 1)))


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
    sampling_strategy, random_state, one_hot_groups, n_jobs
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

    def _prepare(self, population: Population, labels: Labels, key: int) -> None:
        self.n_components_: dict[Any, int] = {}

    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        with blas_threads_for(rows):
            wanted = self._factors(rows, group.key) if self._counts_factors else self.n_components
            if len(rows) <= min(_MOST_MIXED, rows.shape[1]):
                return self._from_mixtures(rows, wanted, space, group)
            projection = self._projection(Products.of(rows), wanted, group.label)
            return projection.model(rows, space, group.n_jobs)

    def _from_mixtures(self, rows: Floats, wanted: Any, space: Space, group: Group) -> Model:
        """The model that `_projection` leads to, found sooner for a short, wide class."""
        mixtures, n_jobs = Mixtures(rows, group.n_jobs), group.n_jobs
        if wanted != "auto" or len(rows) <= _LARGE:
            weights, loadings = mixtures.exact(_SHARE if wanted == "auto" else wanted)
        elif found := mixtures.estimated(_SHARE, _MOST_ESTIMATED):
            weights, loadings = found
        else:
            return self._with_all_components(Products.of(rows), group.label).model(
                rows, space, n_jobs
            )
        self.n_components_[group.label] = len(weights)
        spread, evened = self._spread(len(rows)), _evened(weights)
        loadings = kept_share(spread) * (evened if loadings is weights else _evened(loadings))
        factor = spread / (len(rows) - 1) ** 0.5
        directions = _core.project_rows(rows, evened, loadings.T, factor, space.bounds, n_jobs)
        return Scattered(space, "draw_along", (rows, directions))

    def _factors(self, rows: Floats, key: int) -> int:
        from manifill.dimension import conformance_all

        [result] = conformance_all(rows, [str(self.n_components)], random_state=key).values()
        return len(rows) if result.n_factors is None else max(1, result.n_factors)

    def _projection(self, products: Products, wanted: Any, label: Any) -> "Projection":
        if wanted != "auto" or min(products.values.shape) <= _LARGE:
            variances, axes = products.components(_SHARE if wanted == "auto" else wanted)
        else:
            variances, axes = products.estimated_components(_SHARE, _MOST_ESTIMATED)
            if products.count_holding(_SHARE, variances) > len(axes):
                return self._with_all_components(products, label)
        kept, deviations = self._perturbation(variances, products.n_rows)
        self.n_components_[label] = len(axes)
        return Projection(axes, kept, _evened(deviations[:, None] * axes))

    def _with_all_components(self, products: Products, label: Any) -> "Projection":
        """They need not be found: any factor of the covariance gives noise that has it."""
        spread, directions = self._spread(products.n_rows), _evened(products.factor())
        directions *= spread / (products.n_rows - 1) ** 0.5
        self.n_components_[label] = products.n_components
        return Projection(None, kept_share(spread), directions)


@dataclass
class Projection:
    """What PCA keeps of a class, besides the rows. Its methods overwrite `rows`."""

    axes: Floats | None  # None for all of them
    kept: float  # the factor on scores
    directions: Floats  # of the noise

    def centres(self, rows: Floats) -> Floats:
        if self.axes is None:
            return np.asarray(np.multiply(rows, self.kept, out=rows))
        return np.asarray(np.matmul(rows @ self.axes.T, self.kept * self.axes, out=rows))

    def model(
        self, rows: Floats, space: Space, n_jobs: int | None, shift: Floats | None = None
    ) -> Model:
        """If these are only some of the rows, `shift` is the mean of all centres once clipped."""
        centres = self.centres(rows)
        if self.axes is not None:  # Only dropping components takes a row out of bounds.
            _core.settle(centres, space.bounds, shift, n_jobs)
        return Scattered(space, "draw_along", (centres, self.directions))


def _evened(directions: Floats) -> Floats:
    """Rotate directions into ones of similar length that give noise the same covariance."""
    if len(directions) > _MOST_ROTATED_DIRECTLY:
        from scipy.fft import dct, next_fast_len  # slow to load

        padded = next_fast_len(len(directions), real=True)
        return np.ascontiguousarray(dct(directions, 4, padded, axis=0, norm="ortho"))
    return np.asarray(_cosine_rotation(len(directions)) @ directions)


@lru_cache(maxsize=8)
def _cosine_rotation(size: int) -> Floats:
    steps = np.arange(size) + 0.5
    return np.asarray(np.sqrt(2 / size) * np.cos(np.pi / size * steps[:, None] * steps))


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
    sampling_strategy, random_state, one_hot_groups, n_jobs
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
        needed = ("get_params", "fit_transform", "inverse_transform")
        if isinstance(self.embedding, type) or not all(hasattr(self.embedding, m) for m in needed):
            raise TypeError(
                "embedding must be a scikit-learn transformer with inverse_transform, "
                f"not {self.embedding!r}."
            )

    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        embedding = clone(self.embedding)
        for name, value in embedding.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                embedding.set_params(**{name: group.key % 2**32})
        try:
            scores = np.asarray(embedding.fit_transform(rows), np.float64)
            kept, deviations = self._perturbation(scores.var(axis=0), len(rows))
            centres = kept * scores + (1 - kept) * scores.mean(axis=0)
            return Decoded(_Inverse(embedding, centres, deviations), space, group)
        except ValueError as error:
            raise ValueError(
                f"embedding failed on class {group.label!r}, of {len(rows)} rows: {error}"
            ) from error


@dataclass
class _Inverse:
    embedding: Any
    centres: Floats
    deviations: Floats

    def __call__(self, draw: Draw) -> Floats:
        scores = self.centres[draw.seeds] + self.deviations * normals(draw, len(self.deviations))
        rows = np.asarray(self.embedding.inverse_transform(scores), np.float64)
        if not np.isfinite(rows).all():
            raise ValueError("inverse_transform gave NaN or infinity; try a smaller spread.")
        return rows
