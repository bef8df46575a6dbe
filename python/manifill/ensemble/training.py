"""The table that an ensemble reads once, and from which its members draw row numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from manifill._checks import as_float_matrix, check_flag, is_sparse, resolve_key
from manifill._estimators import check_single_output
from manifill._types import Floats, Indices
from manifill.samplers.machinery.plan import Plan, rows_to_keep
from manifill.samplers.machinery.population import positions_at
from manifill.samplers.random_under import RandomUnderSampler, random_ranks
from manifill.tables import Labels, Roles, read_labelled
from manifill.tables.metadata import read_weights


def read_matrix(X: Any, for_trees: bool) -> Any:
    """Trees work in float32, and would each convert any other type."""
    if is_sparse(X) or not for_trees:
        dtype = np.float32 if for_trees else None
        return check_array(X, "csr", dtype=dtype, ensure_all_finite=False, input_name="X")
    return as_float_matrix(X, "float32 X", np.float32, allow_missing=True)


def under_sampler(ensemble: Any, seed: int | None = None) -> RandomUnderSampler:
    strategy, replacement = (
        ensemble.sampling_strategy,
        check_flag(ensemble.replacement, "replacement"),
    )
    return RandomUnderSampler(
        sampling_strategy=strategy, replacement=replacement, random_state=seed
    )


@dataclass
class Training:
    X: Any
    y: Any
    labels: Labels
    rows_by_class: list[Indices]
    weights: Floats | None

    @classmethod
    def read(cls, ensemble: Any, X: Any, y: Any, sample_weight: Any, for_trees: bool) -> "Training":
        """Also tells the ensemble its columns and classes."""
        table, labels = read_labelled(X, y, Roles(whole_rows=True))
        check_single_output(y)
        labels.check_several()
        weights = read_weights(sample_weight, X, table.n_rows)
        by_class = [labels.members(number) for number in range(len(labels.classes))]
        training = cls(
            read_matrix(X, for_trees), column_or_1d(y, warn=True), labels, by_class, weights
        )
        classes = labels.classes_as(training.y)
        is_continued = getattr(ensemble, "warm_start", False) and hasattr(ensemble, "estimators_")
        if is_continued and not np.array_equal(classes, ensemble.classes_):
            raise ValueError(f"warm_start needs the classes {ensemble.classes_}, not {classes}.")
        validate_data(ensemble, X, skip_check_array=True, reset=not is_continued)
        ensemble.classes_, ensemble.n_classes_ = classes, len(classes)
        return training

    def __len__(self) -> int:
        return len(self.y)

    def sizes(self, strategy: Any) -> dict[int, int]:
        """The rows to draw from each class that the strategy covers."""
        sizes = rows_to_keep(strategy, self.labels)
        if empty := [self.labels.classes[number] for number in sizes if not sizes[number]]:
            raise ValueError(f"sampling_strategy leaves the members no rows of class {empty[0]!r}.")
        return sizes

    def draw(self, sampler: RandomUnderSampler, bag: Indices | None = None) -> Indices:
        """The rows that a sampler keeps of the table, or of a bag from it. It is left fitted."""
        labels, by_class, strategy = self.labels, self.rows_by_class, sampler.sampling_strategy
        if bag is not None:
            codes = labels.codes[bag]
            by_class = [np.flatnonzero(codes == number) for number in range(len(by_class))]
        if bag is None or callable(strategy) or isinstance(strategy, Mapping):
            sizes = {at: min(size, len(by_class[at])) for at, size in self.sizes(strategy).items()}
        else:
            sizes = rows_to_keep(strategy, replace(labels, counts=[*map(len, by_class)]))
        counts, key = list(map(len, by_class)), resolve_key(sampler.random_state)
        rows = positions_at(by_class, random_ranks(counts, sizes, sampler.replacement, key))
        sampler.__dict__.update(Plan.keeping(rows, sizes, labels).attributes)
        sampler.n_features_in_ = self.X.shape[1]
        return rows if bag is None else bag[rows]

    def weights_of(self, rows: Indices) -> Floats | None:
        return None if self.weights is None else self.weights[rows]
