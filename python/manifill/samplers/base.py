"""What all samplers share as scikit-learn estimators."""

import warnings
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, TargetTags

from manifill._checks import check_jobs, is_sparse
from manifill._stored import Stored
from manifill.tables import Labels, Roles, Table, containers, open_labelled
from manifill.tables.levels import look_like_measurements
from manifill.tables.mixed import MixedTable

_Class = TypeVar("_Class")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameters(cls: type[_Class]) -> type[_Class]:
    """Write the __init__ that scikit-learn asks for, from annotated and inherited parameters."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    """The further tags that imbalanced-learn reads."""

    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


@parameters
class Sampler(Stored, OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """Reads and checks the input. It has no `transform`: pipelines would call that on test rows."""

    sampling_strategy: Any = "auto"
    one_hot_groups: Any = None
    n_jobs: int | None = None

    _accepts_sparse: ClassVar[bool] = True
    _accepts_multilabel: ClassVar[bool] = False
    _needs_whole_table: ClassVar[bool] = False  # in one process's memory

    def _check_parameters(self) -> None:
        """Raise for a bad parameter of the sampler's own, before any work."""

    def _roles(self) -> Roles:
        return Roles(one_hot_groups=self.one_hot_groups)

    def _read(
        self, X: Any, y: Any, roles: Roles | None = None, check: bool = True
    ) -> tuple[Table, Labels]:
        """Without `check`, the table's `check` is left to the caller."""
        self._check_parameters()
        if (standardize := getattr(self, "standardize", False)) not in (True, False):
            raise TypeError(f"standardize must be True or False, not {standardize!r}.")
        roles, n_jobs = roles or self._roles(), check_jobs(self.n_jobs)
        table, labels = open_labelled(X, y, roles, n_jobs)
        if table.columns.sparse and not self._accepts_sparse and _is_mostly_stored(X):
            table = MixedTable(containers.frame_of(X), roles, n_jobs, None)
            table.index = labels.index
        if check:
            table.check()
        self._accept(table, labels)
        if table.levels:
            _warn_of_unread_numbers(table)
        return table, labels

    def _accept(self, table: Table, labels: Labels) -> None:
        """Refuse what this sampler cannot take, forget any earlier fit and note the columns."""
        name = type(self).__name__
        if table.columns.sparse and not self._accepts_sparse:
            raise TypeError(
                f"{name} would have to make sparse X dense. Pass X.toarray() if that fits in "
                "memory, or use the SMOTE family, which keeps it sparse."
            )
        if labels.multilabel and not self._accepts_multilabel:
            raise ValueError(
                f"Multilabel and multioutput targets are not supported by {name}: some rows of y "
                "have no label or several. Use MLSMOTE or a manifold sampler."
            )
        if not any(labels.counts) or len(labels.classes) < 2:
            present = [labels.classes[at] for at, count in enumerate(labels.counts) if count]
            raise ValueError(f"y needs more than 1 class, but has only {present}.")
        self._forget()
        names = table.columns.names
        self.n_features_in_ = len(names)
        if isinstance(names[0], str) and all(map(isinstance, names, repeat(str))):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _forget(self) -> None:
        for fitted in [attribute for attribute in vars(self) if attribute[-1] == "_"]:
            delattr(self, fitted)

    def __sklearn_tags__(self) -> Tags:
        return _Tags(
            estimator_type="sampler",
            target_tags=TargetTags(required=True),
            input_tags=_InputTags(sparse=self._accepts_sparse, allow_nan=True, string=True),
        )


def _warn_of_unread_numbers(table: Table) -> None:
    """One stray cell makes a reader store a whole column of numbers as text."""
    names = table.columns.names
    declared = {group[0] for group in table.roles.declared(names)}
    for group, levels in zip(table.columns.categorical, table.levels, strict=True):
        if group[0] not in declared and look_like_measurements(levels, table.n_rows):
            warnings.warn(
                f"Column {names[group[0]]!r} looks numeric, but its dtype makes it categorical: "
                "its values are copied, and never near each other. If they are measurements, "
                "convert them to floats.",
                stacklevel=4,
            )


def _is_mostly_stored(X: Any) -> bool:
    """Whether a pandas frame is sparse in name only, so that its dense form costs no more."""
    return not is_sparse(X) and bool(X.sparse.density >= 0.5)
