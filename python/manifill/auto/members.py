"""The five learners that AutoClassifier blends. Each gives a margin for each row and class.

They are chosen to err in different ways. The first also ranks the columns, and the others use that:
trees get sums and differences of the leading columns, so that they can cut at a slant, and the
SVM's distances follow the columns that matter. docs/auto-classifier.md has the measurements.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import lightgbm
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from manifill._estimators import by_class, scores_of
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill._warnings import ClassWarning, silenced
from manifill.decisions.folds import thinned
from manifill.samplers.local import LocalManifoldSampler
from manifill.svm import SVC

NAMES = ("smoothed boosting", "boosting", "extra trees", "SVM", "logistic regression")

# Each learner's most rows, shared among the classes. A rare class rarely reaches its share.
_BOOSTED_ROWS, _SMOOTHED_ROWS, _FOREST_ROWS = 400_000, 20_000, 40_000
_SVM_ROWS, _LINEAR_ROWS = 12_000, 100_000
_MOST_CELLS = 50_000_000  # for any one learner
_FEWEST_CLASS_ROWS = 100  # that thinning leaves

_BOOSTING = {
    "learning_rate": 0.07,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 1,
    "min_data_in_leaf": 10,
    "deterministic": True,  # with force_col_wise, for any number of threads
    "force_col_wise": True,
    "verbose": -1,
}
_FEWEST_ROUNDS, _MOST_ROUNDS, _ROWS_FOR_FEWEST_ROUNDS = 150, 400, 20_000
_BINS_IN_ALL = 4_000
_TREES = 60
_SMOOTHED_GROWTH, _SVM_GROWTH = 10, 300  # new rows: for each real one, and for each class
_CONTRASTED_COLUMNS, _BENT_COLUMNS = 6, 32
_KNOTS = np.array([-1, 0, 1], np.float32)
_SOFT_LIMIT = 3.0  # in robust deviations
_FOREST_FLOOR = 0.01  # what a forest's probability of 0 means
_EVEN_IMPORTANCE = 0.02  # shared by all columns, so that the SVM ignores none
STEPS = len(NAMES)  # that one fit reports as progress: one for each member


def most_class_rows(n_columns: int, n_classes: int, most_rows: int = _BOOSTED_ROWS) -> int:
    return max(_FEWEST_CLASS_ROWS, min(most_rows, _MOST_CELLS // n_columns) // n_classes)


@dataclass
class Training:
    """Rows to fit on, and the means to do it."""

    X: Floats
    codes: Indices
    weights: Floats
    is_flag: Mask  # by column
    stands_for: Floats  # by class: how many of the table's rows each row stands for
    seed: int
    threads: int
    advance: Callable[[float], None]  # It raises once the fit is abandoned.

    def sample(self, most_rows: int) -> Self:
        most = most_class_rows(self.X.shape[1], len(self.stands_for), most_rows)
        rows, _ = thinned(self.codes, most, np.random.default_rng(self.seed))
        if len(rows) == len(self.codes):
            return self
        X, codes, weights = self.X[rows], self.codes[rows], self.weights[rows]
        stands_for = self.stands_for * np.bincount(self.codes) / np.bincount(codes)
        return replace(self, X=X, codes=codes, weights=weights, stands_for=stands_for)

    def grown(self, n_new: Indices, **options: Any) -> Self:
        """With new rows after the real ones, weighted as the rows that they grew from."""
        sizes = dict(enumerate((np.bincount(self.codes) + n_new).tolist()))
        sampler = LocalManifoldSampler(
            sampling_strategy=sizes, random_state=self.seed, n_jobs=self.threads, **options
        )
        with silenced(ClassWarning):  # A tiny class gets copies, which do no harm here.
            X, codes = sampler.fit_resample(self.X, self.codes)
        return replace(self, X=X, codes=codes, weights=self.weights[sampler.sample_indices_])

    @property
    def shift(self) -> Floats:
        """Added to log-odds, this undoes the thinning of large classes."""
        return np.log(self.stands_for)


@record("auto members")
@dataclass
class Members:
    smoothed: "Boosting"
    contrasted: Indices  # columns
    boosting: "Boosting"
    forest: "Forest"
    svm: "Svm"
    linear: "Linear"

    @classmethod
    def fit(cls, data: Training) -> "Members":
        smoothed = Boosting.fit(_smoothed(data.sample(_SMOOTHED_ROWS)))
        importances = smoothed.importances()
        ranked = np.argsort(-importances, kind="stable")
        ranked = ranked[~data.is_flag[ranked]]
        contrasted = ranked[:_CONTRASTED_COLUMNS]

        def slanted(most_rows: int) -> Training:
            sample = data.sample(most_rows)
            X = _with_contrasts(sample.X, contrasted)
            is_flag = np.pad(data.is_flag, (0, X.shape[1] - len(data.is_flag)))
            return replace(sample, X=X, is_flag=is_flag)

        return cls(
            smoothed,
            contrasted,
            Boosting.fit(slanted(_BOOSTED_ROWS)),
            Forest.fit(slanted(_FOREST_ROWS)),
            Svm.fit(data.sample(_SVM_ROWS), importances),
            Linear.fit(data.sample(_LINEAR_ROWS), ranked[:_BENT_COLUMNS]),
        )

    def margins(self, X: Floats) -> Floats:
        """By member, row and class, on one thread."""
        slanted, soft = _with_contrasts(X, self.contrasted), _softened(X)
        trees = self.boosting.margins(slanted), self.forest.margins(slanted)
        others = self.svm.margins(soft), self.linear.margins(soft)
        return np.stack([self.smoothed.margins(X), *trees, *others])


@record("auto boosting")
@dataclass
class Boosting:
    text: str  # LightGBM's own format
    shift: Floats

    @classmethod
    def fit(cls, data: Training) -> "Boosting":
        n_classes = len(data.stands_for)
        task = {"objective": "multiclass", "num_class": n_classes}
        settings = _BOOSTING | (task if n_classes > 2 else {"objective": "binary"})
        settings |= {"seed": data.seed, "num_threads": data.threads}
        # A leaf's cost is its columns times their bins, and many columns need fewer of both.
        width = max(1, int(np.count_nonzero(~data.is_flag)))
        settings["max_bin"] = int(np.clip(_BINS_IN_ALL // width, 31, 255))
        settings["feature_fraction"] = float(np.clip(4 / width**0.5, 0.15, 0.7))
        growth = (len(data.codes) / _ROWS_FOR_FEWEST_ROUNDS) ** 0.5
        rounds = int(np.clip(_FEWEST_ROUNDS * growth, _FEWEST_ROUNDS, _MOST_ROUNDS))
        booster = lightgbm.train(
            settings,
            lightgbm.Dataset(data.X, data.codes, weight=data.weights),
            rounds,
            keep_training_booster=True,  # which saves reading its text back
            callbacks=[lambda _: data.advance(1 / rounds)],
        )
        return cls(booster.model_to_string(), data.shift)

    def importances(self) -> Floats:
        """Each column's share of the gain."""
        gains = _booster(self.text).feature_importance("gain")
        return np.asarray(gains / (gains.sum() or 1))

    def margins(self, X: Floats) -> Floats:
        return by_class(_booster(self.text).predict(X, raw_score=True, num_threads=1)) + self.shift


@lru_cache(maxsize=8)
def _booster(text: str) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=text)


@record("auto forest")
@dataclass
class Forest:
    trees: Any
    shift: Floats

    @classmethod
    def fit(cls, data: Training) -> "Forest":
        width = data.X.shape[1]
        trees = ExtraTreesClassifier(
            _TREES,
            criterion="entropy",
            min_samples_leaf=2,
            max_features=max(1, int(min(0.3 * width, 2 * width**0.5))),
            random_state=data.seed,
            n_jobs=data.threads,
        ).fit(data.X, data.codes, data.weights)
        data.advance(1)
        return cls(trees.set_params(n_jobs=1), data.shift)

    def margins(self, X: Floats) -> Floats:
        return np.asarray(np.log(self.trees.predict_proba(X) + _FOREST_FLOOR) + self.shift)


@record("auto svm")
@dataclass
class Svm:
    machine: SVC
    scales: Floats  # by column

    @classmethod
    def fit(cls, data: Training, importances: Floats) -> "Svm":
        variances = _softened(data.X).var(axis=0)
        importances = importances + _EVEN_IMPORTANCE / len(importances)
        scales = np.sqrt(importances / (variances + 0.05)).astype(np.float32)
        counts = np.bincount(data.codes)
        grown = data.grown(np.minimum(counts.max() - counts, _SVM_GROWTH))
        # The classes weigh the same in every fold, whatever was added or thinned, or the folds'
        # margins would not calibrate the last fit's. They lean only a little toward their shares.
        totals = (np.bincount(data.codes, data.weights) * data.stands_for) ** 0.25
        factors = totals / totals.sum() / np.bincount(grown.codes, grown.weights)
        machine = SVC(
            C=1.5 * len(grown.codes),
            gamma=0.4 / (float(variances @ scales**2) or 1),
            tol=0.01,
            n_jobs=data.threads,
        ).fit(_softened(grown.X) * scales, grown.codes, grown.weights * factors[grown.codes])
        data.advance(1)
        return cls(machine.set_params(n_jobs=1), scales)

    def margins(self, soft: Floats) -> Floats:
        return scores_of(self.machine, soft * self.scales)


@record("auto linear")
@dataclass
class Linear:
    """Logistic regression, whose line for a leading column may bend at three knots."""

    bent: Indices  # columns
    slopes: Floats  # by class and term
    intercepts: Floats

    @classmethod
    def fit(cls, data: Training, bent: Indices) -> "Linear":
        terms = _with_hinges(_softened(data.X), bent)
        model = LogisticRegression(C=0.15, max_iter=5000).fit(terms, data.codes, data.weights)
        data.advance(1)
        slopes, [intercepts] = by_class(model.coef_.T).T, by_class(model.intercept_[None])
        return cls(bent, slopes, intercepts + data.shift)

    def margins(self, soft: Floats) -> Floats:
        return np.asarray(_with_hinges(soft, self.bent) @ self.slopes.T + self.intercepts)


def _smoothed(data: Training) -> Training:
    """Every class gets new rows that weigh as much as its real ones.

    The classes' shares stay, so being new says nothing about a row's class.
    """
    counts = np.bincount(data.codes)
    n_new = np.minimum(counts.max(), _SMOOTHED_GROWTH * counts)
    grown, n_real = data.grown(n_new, borrow=0), len(data.codes)
    grown.weights[n_real:] *= (counts / n_new)[grown.codes[n_real:]]
    return grown


def _with_contrasts(X: Floats, columns: Indices) -> Floats:
    first, second = (X[:, columns[side]] for side in np.triu_indices(len(columns), 1))
    return np.hstack([X, first + second, first - second])


def _with_hinges(X: Floats, columns: Indices) -> Floats:
    hinges = 0.7 * np.maximum(X[:, columns, None] - _KNOTS, 0).reshape(len(X), -1)
    return np.hstack([X, hinges], dtype=np.float64)


def _softened(X: Floats) -> Floats:
    """Far values come near the limit and keep their order, so that no outlier rules a distance."""
    return np.asarray(X / np.hypot(1, X / _SOFT_LIMIT))
