"""Oversampling followed by cleaning (Batista, Prati and Monard, 2004)."""

from typing import Any, ClassVar, Self

import narwhals as nw
from sklearn.base import clone
from sklearn.utils import Tags

from manifill._checks import check_offers
from manifill._progress import progress
from manifill._types import Seed
from manifill.samplers.editing import EditedNearestNeighbours
from manifill.samplers.machinery.base import Sampler, Searching, input_rows_kept, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.removal import Cleaner
from manifill.samplers.smote import SMOTE
from manifill.samplers.tomek import TomekLinks

_FROM_FIRST_STEP = ("sampling_strategy_", "n_features_in_", "feature_names_in_")


@parameters
class Combined(Searching, Sampler):
    """A subclass names its second step's parameter and default class."""

    random_state: Seed = None
    smote: Any = None
    snap: bool = True

    _sampling_type: ClassVar[str] = "over-sampling"
    _needs_whole_table: ClassVar[bool] = True
    _cleaner_parameter: ClassVar[str]
    _default_cleaner: ClassVar[type[Cleaner]]

    def fit(self, X: Any, y: Any) -> Self:
        """Run both steps for the fitted attributes alone."""
        self.fit_resample(X, y)
        return self

    @progress("Resampling")
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input rows that survive the cleaning, and then the new ones that do."""
        grower = self._step("smote", SMOTE, self.sampling_strategy)
        cleaner = self._step(self._cleaner_parameter, self._default_cleaner, "all")
        X, y = grower.fit_resample(X, y)
        if nw.dependencies.is_polars_dataframe(X):
            X = X.rechunk()  # or reading it would keep a joined copy beside its chunks
        # Columns declared categorical to the first step are so for the second too.
        if isinstance(grower, SMOTE) and isinstance(cleaner, Cleaner):
            cleaner.__dict__["_roles"] = grower._roles
        X, y = cleaner.fit_resample(X, y)
        cleaner.__dict__.pop("_roles", None)
        fitted = {name: getattr(grower, name) for name in _FROM_FIRST_STEP if hasattr(grower, name)}
        fitted |= {"smote_": grower, f"{self._cleaner_parameter}_": cleaner}
        if hasattr(grower, "sample_indices_") and hasattr(cleaner, "sample_indices_"):
            fitted["sample_indices_"] = grower.sample_indices_[cleaner.sample_indices_]
        fit = Fit(0, fitted, self.n_jobs)
        if "sample_indices_" in fitted and "_fitted" in vars(grower):
            fit.kept = int((cleaner.sample_indices_ < input_rows_kept(grower)).sum())
        fit.assign_to(self)
        return X, y

    def _step(self, parameter: str, default: type[Sampler], strategy: Any) -> Any:
        """A copy of the step, which takes from us the settings that it leaves unset."""
        given = getattr(self, parameter)
        if given is not None:
            check_offers(given, parameter, "fit_resample")
        step = default(sampling_strategy=strategy) if given is None else clone(given)
        for name in ("random_state", "standardize", "metric", "one_hot_groups", "n_jobs"):
            if getattr(step, name, False) is None:
                setattr(step, name, getattr(self, name))
        if not self.snap and hasattr(step, "snap"):
            step.snap = False
        return step


@parameters
class SMOTEENN(Combined):
    """Oversample, then remove the rows, real or new, that have a neighbour of another class.

    Parameters
    ----------
    sampling_strategy
        As for `SMOTE`. It is not used if `smote` is given.
    smote : sampler or None, default=None
        The first step, which may be any sampler. None means `SMOTE`.
    enn : sampler or None, default=None
        The second. None means `EditedNearestNeighbours(sampling_strategy="all")`.
    random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`. They go to each step that has no setting of its own.

    Attributes
    ----------
    sample_indices_ : ndarray
        For each output row, the input row that it is or grew from.
    sampling_strategy_ : dict
        The number of rows added to each class, before cleaning.
    smote_, enn_ : sampler
        The fitted steps.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SMOTEENN
    >>> X = np.r_[0:8, 21.5, 20:24].reshape(-1, 1)
    >>> X_new, y_new = SMOTEENN(random_state=0).fit_resample(X, [0] * 9 + [1] * 4)
    >>> X_new[np.equal(y_new, 0)].max()  # the stray row at 21.5 is gone
    np.float64(7.0)
    """

    enn: Any = None

    _cleaner_parameter: ClassVar[str] = "enn"
    _default_cleaner: ClassVar[type[Cleaner]] = EditedNearestNeighbours

    def __sklearn_tags__(self) -> Tags:
        # Both are accepted. But to imbalanced-learn the tags also promise that every string and
        # some NaN survive, and editing all classes may remove any of them.
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = False
        return tags


@parameters
class SMOTETomek(Combined):
    """Oversample, then remove both ends of every Tomek link.

    Parameters
    ----------
    sampling_strategy, smote, random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTEENN`.
    tomek : sampler or None, default=None
        The second step. None means `TomekLinks(sampling_strategy="all")`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `SMOTEENN`.
    smote_, tomek_ : sampler
        The fitted steps.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SMOTETomek
    >>> X = np.r_[0:8, 20.001, 20:24].reshape(-1, 1)
    >>> X_new, y_new = SMOTETomek(random_state=0).fit_resample(X, [0] * 9 + [1] * 4)
    >>> np.bincount(y_new).tolist()
    [8, 8]
    """

    tomek: Any = None

    _cleaner_parameter: ClassVar[str] = "tomek"
    _default_cleaner: ClassVar[type[Cleaner]] = TomekLinks
