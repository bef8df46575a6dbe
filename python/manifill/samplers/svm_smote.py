"""Borderline oversampling from support vectors (Nguyen, Cooper and Kamei, 2011).

The seeds are the class's support vectors. One in danger steps towards a neighbour, as in SMOTE. A
safe one steps away from it: new = seed + u * out_step * (seed - neighbour).
"""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from manifill._checks import check_number, check_offers
from manifill.samplers.borderline import danger_and_noise
from manifill.samplers.machinery.base import Fitter, neighbor_count, neighbors_attribute, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.models import Model
from manifill.samplers.machinery.points import all_points
from manifill.samplers.machinery.population import Minority, Population
from manifill.samplers.machinery.shares import share_among
from manifill.samplers.smote import SMOTE
from manifill.svm import SVC


@parameters
class SVMSMOTE(SMOTE):
    """SMOTE from a class's support vectors: inwards from those in danger, outwards from the safe.

    Each kind gets half of the new rows. Support vectors with only foreign neighbours are left out.
    Flags, codes and whole numbers stay within the range that they have in X; others may leave it.

    Parameters
    ----------
    sampling_strategy, random_state, k_neighbors, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    m_neighbors : int or neighbours object, default=10
        The neighbours, among all rows, that decide whether a row is in danger.
    svm_estimator : estimator or None, default=None
        A classifier with `support_`. None means `manifill.SVC()`.
    out_step : float, default=0.5
        The longest step outwards, as a share of the distance to the neighbour.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.
    nn_m_ : neighbours object
        An unfitted equivalent of `m_neighbors`.
    svm_estimator_ : estimator
        The fitted classifier.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SVMSMOTE
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> X_new, y_new = SVMSMOTE(random_state=0).fit_resample(X, X[:, 0] > 1)
    >>> len(X_new) == 2 * int(y_new.sum())
    True
    """

    m_neighbors: Any = 10
    svm_estimator: Any = None
    out_step: float = 0.5

    _needs_whole_table: ClassVar[bool] = True

    nn_m_ = neighbors_attribute("m_neighbors")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        neighbor_count(self.m_neighbors, "m_neighbors")
        check_number(self.out_step, "out_step", 0, 1)
        if self.svm_estimator is not None:
            check_offers(self.svm_estimator, "svm_estimator", "fit")

    def _class_fitter(self, population: Population, fit: Fit) -> Fitter:
        points, labels = all_points(population, self.standardize, self.metric), population.labels
        svm = SVC(n_jobs=self.n_jobs) if self.svm_estimator is None else clone(self.svm_estimator)
        svm.fit(points, np.array(labels.classes)[labels.codes])
        if not hasattr(svm, "support_"):
            raise TypeError(f"svm_estimator must have support_ once fitted, but {svm!r} has not.")
        fit.attributes["svm_estimator_"] = svm
        return partial(self._fit_support, svm.support_)

    def _fit_support(self, all_support: Any, minority: Minority) -> Model:
        support = np.isin(minority.positions, all_support).nonzero()[0]
        if not len(support):
            return self._even_segments(minority, "has no support vectors")
        around = minority.neighbors_among_all(*self._search(minority, "m_neighbors"), of=support)
        danger, noise = danger_and_noise(minority, around)
        if noise.all():
            return self._even_segments(minority, "has only noise among its support vectors")
        safe = support[~danger & ~noise]
        kinds = [kind for kind in (support[danger], safe) if len(kind)]
        model = self._segments(minority, share_among(kinds, np.ones(len(kinds)), minority))
        model.reach = np.ones(len(model.partners))
        model.reach.reshape(len(minority), -1)[safe] = -self.out_step
        return model
