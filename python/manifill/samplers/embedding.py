"""Sampling in an embedding (Bellinger, Drummond and Japkowicz, 2016): map, perturb, map back."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from manifill._checks import check_choice, check_integer, check_number
from manifill._types import Floats
from manifill.samplers.base import parameters
from manifill.samplers.components import blas_threads_for, principal_components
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


@parameters
class _ScoreSampler(ManifoldSampler):
    spread: float | str = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_spread(self.spread, "spread")

    def _perturbation(self, variances: Floats, n_rows: int) -> tuple[float, Floats]:
        """The factor on centred scores, and the deviations of the noise that is then added."""
        spread = given_or(self.spread, 0.6 * min(1, 25 / n_rows) ** 0.25)
        return kept_share(spread), spread * np.sqrt(variances * (n_rows / (n_rows - 1)))


@parameters
class PCASampler(_ScoreSampler):
    """Project a class on its leading principal components, perturb the scores and map back.

    Parameters
    ----------
    n_components : int, float or str, default=0.95
        A count, a share of the class's variance, or a method of `conformance` that counts the
        class's factors. At least one is kept, and no more than the class's rank.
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

    n_components: int | float | str = 0.95

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if isinstance(self.n_components, str):
            from manifill.dimension import METHODS

            check_choice(self.n_components, "n_components", METHODS)
        elif isinstance(self.n_components, Integral):
            check_integer(self.n_components, "n_components")
        else:
            check_number(self.n_components, "n_components", high=1, above_low=True)

    def _prepare(self, population: Population, labels: Labels, key: int) -> None:
        self.n_components_: dict[Any, int] = {}

    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        with blas_threads_for(rows):
            variances, axes = principal_components(rows)
            wanted = self._wanted(rows, variances, group.key)
            projection = self._projection(variances, axes, wanted, len(rows), group.label)
            return projection.model(rows, space)

    def _projection(
        self, variances: Floats, axes: Floats, wanted: Any, n_rows: int, label: Any
    ) -> "Projection":
        if not isinstance(wanted, Integral):
            wanted = 1 + variances.cumsum().searchsorted(wanted * variances.sum())
        axes = axes[: int(wanted)]
        kept, deviations = self._perturbation(variances[: len(axes)], n_rows)
        self.n_components_[label] = len(axes)
        return Projection(axes, kept, _evened(deviations[:, None] * axes))

    def _wanted(self, rows: Floats, variances: Floats, key: int) -> float:
        """`n_components` as a count or a share."""
        wanted = self.n_components
        if not isinstance(wanted, str):
            return wanted
        from manifill.dimension import conformance_all

        found = conformance_all(rows, [wanted], random_state=key)[wanted].n_factors
        return len(variances) if found is None else max(1, found)


@dataclass
class Projection:
    """What PCA keeps of a class, besides the rows. Its methods overwrite `rows`."""

    axes: Floats
    kept: float  # the factor on scores
    directions: Floats  # of the noise

    def centres(self, rows: Floats) -> Floats:
        return np.asarray(np.matmul(rows @ self.axes.T, self.kept * self.axes, out=rows))

    def model(self, rows: Floats, space: Space, shift: Floats | None = None) -> Model:
        centres = space.settle(self.centres(rows), shift)
        return Scattered(space, "draw_along", (centres, self.directions))


def _evened(directions: Floats) -> Floats:
    """Rotate directions into ones of similar length that give noise the same covariance."""
    steps = np.arange(len(directions)) + 0.5
    rotation = np.sqrt(2 / len(steps)) * np.cos(np.pi / len(steps) * steps[:, None] * steps)
    return np.asarray(rotation @ directions)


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
