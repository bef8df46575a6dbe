"""How a sampler's new rows differ from real ones of the rarest class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from manifill._arrays import even_sample
from manifill._checks import dense, is_sparse
from manifill._types import Floats, Indices
from manifill.evaluation.fold import Fold
from manifill.evaluation.inputs import Inputs
from manifill.tables import Table, read_table
from manifill.tables.columns import shown_name
from manifill.tables.features import MOST_LEVELS

_MOST_ROWS, _MOST_SPARSE_COLUMNS = 1_000, 500
_FEWEST_ROWS_FOR_A_FOREST, _TREES = 5, 60


@dataclass
class Column:
    name: str
    real: Floats  # numbers or codes, with NaN for gaps
    new: Floats
    levels: Any  # of a category, or None


@dataclass
class NewRows:
    """A fold's rows, as the sampler saw and made them."""

    train: Table
    test: Table
    new: Table
    is_rare: Any  # by training row
    rare_tests: Indices
    names: dict[Any, str]  # for the columns of an encoded matrix

    @classmethod
    def of(cls, fold: Fold, sampler: str) -> "NewRows | None":
        setup, train, test = fold.setup, fold.train.table, fold.test.table
        inputs, is_rare = Inputs(setup, fold.train), fold.train.codes == setup.rarest
        X, y = inputs.sampled(setup.samplers[sampler])
        # A sampler that also removes rows keeps the order, so its new rows still come last.
        made = np.flatnonzero(np.ravel(y) == setup.classes[setup.rarest])[is_rare.sum() :]
        if not len(made):
            return None
        names = {}
        if inputs.features is not None and not inputs.is_encoded_after(setup.samplers[sampler]):
            given = [
                shown_name(train.columns.names[position]) for position in train.columns.numeric
            ]
            names = {place: f"{name}, standardised" for place, name in enumerate(given)}
            train, test = (read_table(inputs.encoded(table)) for table in (train, test))
        new = read_table(X, train.roles, None, train.encoding()).take(made)
        return cls(
            train, test, new, is_rare, np.flatnonzero(fold.test.codes == setup.rarest), names
        )

    def columns(self) -> list[Column]:
        """Of the rare training rows and the new ones, those that differ most first."""
        rows = np.flatnonzero(self.is_rare), np.arange(self.new.n_rows)
        columns = self._beside(self.train, *(even_sample(side, _MOST_ROWS) for side in rows))
        return sorted(columns, key=lambda column: -_largest_gap(column))

    def detection(self) -> float | None:
        """A forest's out-of-bag ROC AUC, for new rows against real ones that the sampler never saw.

        Its own training rows would not do, as the forest learns each from its offspring.
        """
        count = min(len(self.rare_tests), self.new.n_rows, _MOST_ROWS)
        # The first new rows share the fewest parents, by which the forest could also learn them.
        columns = self._beside(self.test, even_sample(self.rare_tests, count), np.arange(count))
        if count < _FEWEST_ROWS_FOR_A_FOREST or not columns:
            return None
        X = np.column_stack([np.append(column.real, column.new) for column in columns])
        X, y = X.clip(-1e30, 1e30), np.arange(len(X)) >= count  # Trees work in float32.
        forest = RandomForestClassifier(_TREES, oob_score=True, random_state=0).fit(X, y)
        return float(roc_auc_score(y, forest.oob_decision_function_[:, 1]))

    def _beside(self, table: Table, real_rows: Indices, new_rows: Indices) -> list[Column]:
        real, new = table.rows(real_rows), self.new.rows(new_rows)
        layout, places = table.columns, np.arange(len(table.columns.numeric))
        if is_sparse(real.numbers):
            uses = np.bincount(np.append(real.numbers.indices, new.numbers.indices))
            places = np.argsort(-uses)[:_MOST_SPARSE_COLUMNS]
        numbers = [dense(side.numbers[:, places]).T.astype(float) for side in (real, new)]
        names = [layout.names[layout.numeric[place]] for place in places.tolist()]
        columns = [
            Column(self.names.get(name, shown_name(name)), one, other, None)
            for name, one, other in zip(names, *numbers, strict=True)
        ]
        for group, levels in enumerate(table.levels):
            if len(levels) <= MOST_LEVELS:  # Identifiers would differ by nature.
                one, other = (side.codes[:, group].astype(float) for side in (real, new))
                name = shown_name(layout.names[layout.categorical[group][0]])
                columns.append(Column(name, one, other, np.asarray(levels)))
        return columns


def _largest_gap(column: Column) -> float:
    """Between the two distribution functions, as in Kolmogorov and Smirnov's test."""
    sides = np.sort(column.real), np.sort(column.new)
    values = np.append(*sides)
    real, new = (side.searchsorted(values, "right") / len(side) for side in sides)
    return float(np.abs(real - new).max())
