"""The self-paced ensemble (Liu, Cao, Gao, Bian, Chen, Chang and Liu, 2020).

A row's hardness is the probability that the members so far deny to its class. A class's rows are
cut into bins by hardness, and a bin of mean hardness h gives the next member rows in proportion to
1 / (h + pace). The pace, tan(pi / 2 * i / n) for member i of n, starts at 0, where every bin gives
the same total hardness. As it grows, the few hard rows come to count as much as the many easy ones.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from manifill._checks import check_integer, resolve_key
from manifill._estimators import check_classifier
from manifill._progress import tracked
from manifill._types import Floats, Indices, Seed
from manifill.ensemble import members
from manifill.ensemble.training import Training


@dataclass(eq=False, repr=False)
class SelfPacedEnsembleClassifier(members.Averaging):
    """Members fitted in turn to the rare rows, and to ever harder draws of the others.

    Parameters
    ----------
    estimator : classifier, optional
        By default, a decision tree.
    n_estimators : int, default=50
        The number of members.
    k_bins : int, default=5
        The number of bins of hardness.
    sampling_strategy, random_state
        As for `RandomUnderSampler`.

    Attributes
    ----------
    estimator_, estimators_
        The classifier, and its fitted copies.
    estimators_samples_ : list of ndarray
        The rows that each learnt from.
    classes_, n_classes_, feature_importances_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> model = SelfPacedEnsembleClassifier(n_estimators=10, random_state=0).fit(X, y)
    >>> bool(model.score(X, y) > 0.98)
    True
    """

    estimator: Any = None
    n_estimators: int = 50
    _: KW_ONLY
    k_bins: int = 5
    sampling_strategy: Any = "auto"
    random_state: Seed = None

    @members.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. Weights follow their rows to them, and do not affect the draws."""
        count = check_integer(self.n_estimators, "n_estimators")
        n_bins = check_integer(self.k_bins, "k_bins")
        template = clone(check_classifier(self._member()))
        training = Training.read(self, X, y, sample_weight, self._is_of_trees())
        sizes, key = training.sizes(self.sampling_strategy), resolve_key(self.random_state)
        rng, codes = np.random.default_rng(key), training.labels.codes
        denied, fitted, samples = np.zeros(len(training)), [], []
        for number in tracked(range(count), "Fitting members", count):
            hardness, pace = denied / max(number, 1), np.tan(np.pi / 2 * number / count)
            drawn = [
                own[_draw(hardness[own], sizes[at], n_bins, pace, rng)] if at in sizes else own
                for at, own in enumerate(training.rows_by_class)
            ]
            rows, member = (
                np.concatenate(drawn),
                members.seeded(template, members.seed_of(key, number)),
            )
            members.fit_member(
                member, training.X[rows], training.y[rows], training.weights_of(rows)
            )
            probabilities = members.probabilities_of(member, training.X, self.classes_)
            denied += 1 - np.take_along_axis(probabilities, codes[:, None], axis=1)[:, 0]
            fitted.append(member)
            samples.append(rows)
        self.estimator_, self.estimators_, self.estimators_samples_ = template, fitted, samples
        return self

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' own."""
        return np.asarray(np.mean([member.feature_importances_ for member in self], axis=0))


def _draw(hardness: Floats, size: int, n_bins: int, pace: float, rng: Any) -> Indices:
    """Choose rows of one class, without replacement."""
    waits = rng.standard_exponential(len(hardness))
    if spread := np.ptp(hardness):
        bins = np.minimum((hardness - hardness.min()) * (n_bins / spread), n_bins - 1).astype(int)
        # A row's rate is its bin's, 1 / (h + pace), shared among the bin's rows.
        waits *= (np.bincount(bins, hardness) + pace * np.bincount(bins))[bins]
    return np.sort(np.argpartition(waits, size - 1)[:size])
