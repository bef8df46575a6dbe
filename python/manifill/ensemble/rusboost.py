"""RUSBoost (Seiffert, Khoshgoftaar, Van Hulse and Napolitano, 2010)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.ensemble import AdaBoostClassifier

from manifill._checks import check_choice
from manifill._stored import Stored
from manifill._types import Floats, Indices, Seed
from manifill.ensemble import members
from manifill.ensemble.boosting import boost, check_booster, weak_learner
from manifill.ensemble.training import Training, under_sampler


@dataclass(eq=False, repr=False)
class RUSBoostClassifier(Stored, AdaBoostClassifier):  # type: ignore[misc]
    """AdaBoost in which each round learns from a random under-sample.

    Parameters
    ----------
    estimator, n_estimators, learning_rate, random_state
        As for scikit-learn's `AdaBoostClassifier`, whose methods and attributes it has. Boosting
        ends early at a member that is perfect, or no better than chance.
    sampling_strategy, replacement
        As for `RandomUnderSampler`.
    algorithm : str, default="deprecated"
        Accepted from code written for imbalanced-learn, and not used.

    Attributes
    ----------
    base_sampler_, samplers_, pipelines_
        As for `BalancedRandomForestClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> model = RUSBoostClassifier(n_estimators=5, random_state=0).fit(X, y)
    >>> np.bincount(y[model.samplers_[0].sample_indices_]).tolist()
    [50, 50]
    """

    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    algorithm: str = "deprecated"
    sampling_strategy: Any = "auto"
    replacement: bool = False
    random_state: Seed = None

    @members.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost."""
        check_choice(self.algorithm, "algorithm", ("deprecated", "SAMME", "SAMME.R"))
        training = Training.read(self, X, y, sample_weight, members.is_tree(weak_learner(self)))
        check_booster(self, X)
        self.base_sampler_ = under_sampler(self)
        samplers: dict[int, Any] = {}

        def draw(seed: int) -> Indices:
            samplers[seed] = under_sampler(self, seed)
            return training.draw(samplers[seed])

        seeds = boost(self, training.X, training.y, training.weights, draw)
        self.samplers_ = [samplers[seed] for seed in seeds]
        return self

    def decision_function(self, X: Any) -> Floats:
        """The members' weighted votes."""
        return members.by_blocks(super().decision_function, X)

    pipelines_ = property(members.pipelines_of)
