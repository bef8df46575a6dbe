"""MLSMOTE (Charte, Rivera, del Jesus and Herrera, 2015).

As SMOTE within each rare label's rows. A new row has the labels that most of its seed and the
seed's neighbours have.
"""

from typing import ClassVar

from manifill._checks import check_choice
from manifill._progress import progress
from manifill.samplers.machinery.base import Fitter, parameters
from manifill.samplers.machinery.models import Model, VotedSegments
from manifill.samplers.machinery.population import Minority
from manifill.samplers.smote import SMOTE


@parameters
class MLSMOTE(SMOTE):
    """SMOTE for multi-label targets: a seed and its neighbours choose the new row's labels.

    y has a 0/1 column for each label. A label's rows are grown as if they were a class, and
    categories are the commonest among the neighbours. A new row may have other labels as well, so
    their counts rise too.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        "auto" doubles the rows of each label whose imbalance ratio (the largest label's count over
        its own) is above the mean ratio. The other forms are as for `SMOTE`, with labels known by
        their column numbers.
    label_rule : {"ranking", "union", "intersection"}, default="ranking"
        A new row has the labels of more than half, of any, or of all of its seed and neighbours.
    random_state, k_neighbors, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import MLSMOTE
    >>> X, y = np.arange(10.0)[:, None], np.array([[1, 0]] * 7 + [[1, 1]] * 2 + [[0, 1]])
    >>> MLSMOTE(random_state=0).fit_resample(X, y)[1][10:].tolist()
    [[1, 1], [1, 1], [1, 1]]
    """

    label_rule: str = "ranking"

    _accepts_multilabel: ClassVar[bool] = True
    _needs_whole_table: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.label_rule, "label_rule", ("ranking", "union", "intersection"))

    @progress("Fitting")
    def _fit_class(self, minority: Minority) -> Model:
        neighbors = minority.neighbors(*self._search(minority, "k_neighbors"))
        return VotedSegments.to_neighbors(minority.rows.numbers, neighbors)

    def _model(self, minority: Minority, fit_class: Fitter) -> Model:
        model, labels = super()._model(minority, fit_class), minority.population.labels
        if labels.multilabel:
            assert model.neighbors is not None
            own, voters = labels.codes[minority.positions], model.neighbors.shape[1] + 1
            fewest = {"ranking": voters // 2 + 1, "union": 1, "intersection": voters}
            model.flags = own + own[model.neighbors].sum(axis=1) >= fewest[self.label_rule]
        return model
