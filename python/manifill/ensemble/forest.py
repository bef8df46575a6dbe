"""The balanced random forest (Chen, Liaw and Breiman, 2004)."""

from dataclasses import KW_ONLY, dataclass
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_sample_weight

from manifill._checks import resolve_key
from manifill._stored import Stored
from manifill._types import Floats, Indices, Seed
from manifill.ensemble import members
from manifill.ensemble.training import Training, under_sampler

_OF_TREES = (
    *("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    "monotonic_cst",
)


@dataclass(eq=False, repr=False)
class BalancedRandomForestClassifier(Stored, RandomForestClassifier):  # type: ignore[misc]
    """A random forest whose trees each learn from as many rows of every class as the rarest has.

    Parameters
    ----------
    sampling_strategy : default="all"
        The rows that a tree draws from each class, as for `RandomUnderSampler`.
    replacement : bool, default=True
        Whether they are drawn with replacement.
    bootstrap : bool, default=False
        Draw again, with replacement, from those rows: at most `max_samples` of them.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not see it: by accuracy, or by this metric.
    n_jobs : int, optional
        The threads that fit the trees. The default is all that OpenMP allows.
    n_estimators, criterion, max_depth, min_samples_split, min_samples_leaf, max_features, \
min_weight_fraction_leaf, max_leaf_nodes, min_impurity_decrease, random_state, verbose, \
warm_start, class_weight, ccp_alpha, max_samples, monotonic_cst
        As for scikit-learn's `RandomForestClassifier`, whose methods and attributes it has.

    Attributes
    ----------
    base_sampler_ : RandomUnderSampler
        What each tree's sampler is a copy of.
    samplers_, pipelines_ : list
        Each tree's sampler, and the two together.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> forest = BalancedRandomForestClassifier(10, random_state=0).fit(X, y)
    >>> np.bincount(y[forest.estimators_samples_[0]]).tolist()
    [50, 50]
    """

    n_estimators: int = 100
    _: KW_ONLY
    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: Any = "sqrt"
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    bootstrap: bool = False
    oob_score: Any = False
    sampling_strategy: Any = "all"
    replacement: bool = True
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0
    warm_start: bool = False
    class_weight: Any = None
    ccp_alpha: float = 0.0
    max_samples: float | None = None
    monotonic_cst: Any = None

    estimator: ClassVar[Any] = DecisionTreeClassifier()  # scikit-learn reads its tags

    @members.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees."""
        training = Training.read(self, X, y, sample_weight, for_trees=True)
        numbers, key = members.numbers_to_fit(self), resolve_key(self.random_state)
        if self.class_weight not in (None, "balanced_subsample"):
            by_class = compute_sample_weight(self.class_weight, training.y)
            training.weights = by_class if sample_weight is None else by_class * training.weights
        share = 1.0 if self.max_samples is None else self.max_samples
        most_rows = members.count_of(share, "max_samples", len(training))
        grown = members.fit_all(
            self,
            lambda at: self._grow(training, members.seed_of(key, at), most_rows),
            numbers,
            True,
        )
        members.keep_fitted(self, ("estimators_", "samplers_", "_bootstraps"), grown, numbers)
        self.estimator_, self.base_sampler_, self.n_outputs_ = self._tree(), under_sampler(self), 1
        members.score_out_of_bag(self, training, repeat(slice(None)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The trees' mean. They learnt from balanced rows, so it overstates a rare class."""
        return members.by_blocks(super().predict_proba, X)

    pipelines_ = property(members.pipelines_of)

    @property
    def estimators_samples_(self) -> list[Indices]:
        """The rows that each tree learnt from."""
        pairs = zip(self.samplers_, self._bootstraps, strict=True)
        return [sampler.sample_indices_ if rows is None else rows for sampler, rows in pairs]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = False
        return tags

    def _tree(self, seed: int | None = None) -> Any:
        settings = {name: getattr(self, name) for name in _OF_TREES}
        return DecisionTreeClassifier(**settings, random_state=seed)

    def _grow(self, training: Training, seed: int, most_rows: int) -> tuple[Any, Any, Any]:
        sampler = under_sampler(self, seed)
        rows, bootstrap = training.draw(sampler), None
        counts: Floats = np.ones(len(rows))
        if self.bootstrap:
            chosen = np.random.default_rng(seed).integers(len(rows), size=min(most_rows, len(rows)))
            # Rows of weight 0 stay, so that every tree knows every class.
            counts, bootstrap = np.bincount(chosen, minlength=len(rows)) * 1.0, rows[chosen]
        if self.class_weight == "balanced_subsample":
            counts = members.balanced(counts, training.labels.codes[rows])
        if self.min_samples_split == 2 and self.min_samples_leaf == 1:
            # No rule counts rows, so a repeated row can be one heavier row, which is quicker.
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            rows, counts = rows[firsts], np.add.reduceat(counts, firsts)
        weights = counts if training.weights is None else counts * training.weights[rows]
        return self._tree(seed).fit(training.X[rows], training.y[rows], weights), sampler, bootstrap
