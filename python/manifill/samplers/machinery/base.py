"""The way from a table to its resampled copy: read, plan, fit, allocate, draw.

A sampler's steps return what they find, and never write to the sampler. Its `Fit` is assigned once
all of them have succeeded, so a refused call leaves the earlier fit as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from manifill._checks import check_choice, check_flag, check_integer, check_jobs, resolve_key
from manifill._stored import Stored
from manifill._types import Indices, Seed
from manifill.neighbors.index import METRICS
from manifill.samplers.machinery.fit import Fit, check_room
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.plan import Plan, rows_to_add
from manifill.samplers.machinery.population import (
    DONOR_NEIGHBORS,
    Distance,
    LocalPopulation,
    Minority,
    Population,
)
from manifill.samplers.machinery.tags import sampler_tags
from manifill.tables import Labels, Roles, read_labelled

_Class = TypeVar("_Class")
Fitter = Callable[[Minority], Model]


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameters(cls: type[_Class]) -> type[_Class]:
    """Write the __init__ that scikit-learn asks for, from annotated and inherited parameters."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@parameters
class Sampler(Stored, OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass writes `_plan` to remove rows, and `_fit_class` to add them.

    It has no `transform`: pipelines would call that on test rows.
    """

    sampling_strategy: Any = "auto"
    one_hot_groups: Any = None
    n_jobs: int | None = None

    _accepts_sparse: ClassVar[bool] = True
    _accepts_multilabel: ClassVar[bool] = False
    _needs_whole_table: ClassVar[bool] = False  # in one process's memory
    _reported_by_class: ClassVar[tuple[str, ...]] = ()  # the dicts that `Minority.report` fills

    def fit(self, X: Any, y: Any) -> Self:
        """Set the fitted attributes. An oversampler is then ready for `sample`."""
        self._fit_for_sample(X, y, with_idle=True)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return X and y in their own containers: the rows kept, then each class's new rows."""
        population = self._read(X, y)
        plan = self._plan(population)
        check_room(population.table, population.n_rows + plan.n_new, "sampling_strategy")
        fit = self._fit(population, plan, plan.growing)
        output = population.allocate(plan.kept, plan.n_new)
        resampled = fit.draw(output, population, plan.kept)
        if len(plan.growing) < len(plan.added):
            fit.postponed = partial(_with_idle_classes, clone(self), population.copy(), plan)
        fit.assign_to(self)
        return resampled

    @property
    def sample_indices_(self) -> Indices:
        """For each row from `fit_resample`, the input row that it is or grew from."""
        fitted = self.__dict__
        if "sample_indices_" not in fitted:  # few callers ask, and it is as long as the output
            if "_fitted" not in fitted or fitted["_fitted"].kept is None:
                raise AttributeError("sample_indices_ is set by fit_resample.")
            fitted["sample_indices_"] = fitted["_fitted"].sources()
        return np.asarray(fitted["sample_indices_"])

    def _fit_for_sample(self, X: Any, y: Any, with_idle: bool) -> tuple[Labels, Fit]:
        """Idle classes are those that the strategy covers, but that need no new rows."""
        population = self._read(X, y)
        population.table.check()
        plan = self._plan(population)
        fit = self._fit(population, plan, None if with_idle else plan.growing)
        population.drop_index()
        fit.keep_rows(population)
        fit.assign_to(self)
        return population.labels, fit

    def _check_parameters(self) -> None:
        """Raise for a bad parameter of the sampler's own, before any work."""

    def _roles(self) -> Roles:
        """Which columns are to be read as categories, beyond those whose dtype says so."""
        return Roles(one_hot_groups=self.one_hot_groups)

    def _read(self, X: Any, y: Any) -> LocalPopulation:
        check_parameters(self)
        roles = replace(self._roles(), needs_dense=not self._accepts_sparse)
        table, labels = read_labelled(X, y, roles, check_jobs(self.n_jobs), lazily=True)
        population = LocalPopulation(table, labels)
        self._accept(population)
        table.warn_of_unread_numbers()
        return population

    def _accept(self, population: Population) -> None:
        """Refuse a table that this sampler cannot take."""
        name, labels = type(self).__name__, population.labels
        if population.columns.sparse and not self._accepts_sparse:
            raise TypeError(
                f"{name} would have to make sparse X dense. Pass X.toarray() if that fits in "
                "memory, or use the SMOTE family, which keeps it sparse."
            )
        if labels.multilabel and not self._accepts_multilabel:
            raise ValueError(
                f"Multilabel and multioutput targets are not supported by {name}: some rows of y "
                "have no label or several. Use MLSMOTE or a manifold sampler."
            )
        labels.check_several()

    def _plan(self, population: Population) -> Plan:
        """Which rows are kept, and how many each class gains."""
        labels = population.labels
        return Plan.adding(rows_to_add(self.sampling_strategy, labels), labels)

    def _fit(
        self,
        population: Population,
        plan: Plan,
        classes: list[int] | None = None,
        key: int | None = None,
    ) -> Fit:
        """Fit a model to each of the plan's classes, or to some of them."""
        names = population.columns.names
        attributes: dict[str, Any] = {name: {} for name in self._reported_by_class}
        attributes |= plan.attributes | {"n_features_in_": len(names)}
        if isinstance(names[0], str) and all(map(isinstance, names, repeat(str))):
            attributes["feature_names_in_"] = np.array(names, dtype=object)
        classes = list(plan.added) if classes is None else classes
        if key is None:
            key = resolve_key(getattr(self, "random_state", 0)) if plan.added else 0
        fit = Fit(key, attributes, population.n_jobs)
        if classes:
            fit_class = self._class_fitter(population, fit)
            for number in population.gather(classes):
                minority = Minority.of(population, number, plan.added[number], key, attributes)
                fit.add(minority, self._model(minority, fit_class), getattr(self, "snap", False))
        return fit

    def _class_fitter(self, population: Population, fit: Fit) -> Fitter:
        """The place for work that the classes share. It may add to `fit.attributes`."""
        return self._fit_class

    def _fit_class(self, minority: Minority) -> Model:
        """Fit a class that has at least two different rows."""
        raise NotImplementedError

    def _model(self, minority: Minority, fit_class: Fitter) -> Model:
        if minority.is_uniform():
            cause = "one row" if len(minority) == 1 else "only identical rows"
            minority.warn(f"has {cause}, so its new rows are copies.")
            return Segments.copies(minority.rows.numbers)
        model = fit_class(minority)
        if model.neighbors is None and minority.population.columns.categorical:
            model.neighbors = minority.neighbors(DONOR_NEIGHBORS, minority.distance(True))
        return model

    def __getstate__(self) -> dict[str, Any]:
        stored = object.__new__(type(self))
        stored.__dict__.update(self.__dict__)
        if (fit := self.__dict__.get("_fitted")) and fit.postponed:
            stored.__dict__["_fitted"] = fit.postponed(fit, False)
        return Stored.__getstate__(stored)

    def __sklearn_tags__(self) -> Tags:
        return sampler_tags(self._accepts_sparse)


@parameters
class OverSampler(Sampler):
    """A subclass adds its parameters and `_fit_class`."""

    random_state: Seed = None
    snap: bool = True

    _sampling_type: ClassVar[str] = "over-sampling"

    def sample(self, n: int, label: Any = None, start: int = 0) -> tuple[Any, Any]:
        """Return rows `start` to `start + n` of an endless stream of new rows, and their labels.

        The stream is that of class `label`, or else shared among the classes in the proportions
        of `sampling_strategy`. A class's stream begins with the rows that `fit_resample` adds.
        """
        if "_fitted" not in self.__dict__:
            check_is_fitted(self, "_fitted")
        fit: Fit = self.__dict__["_fitted"]
        if fit.postponed and not fit.has_stream(label):
            fit = self.__dict__["_fitted"] = fit.postponed(fit, True)
        return fit.sample(check_integer(n, "n", 0), label, check_integer(start, "start", 0))


@parameters
class Searching:
    """The parameters of a sampler that searches for neighbours. None leaves them to a wrapper."""

    standardize: bool | None = None
    metric: str | None = None

    def _search(
        self, among: Minority | Population, parameter: str, counts_itself: bool = True
    ) -> tuple[int, Distance]:
        """The number of neighbours that a parameter asks for, and the distance to find them by."""
        k, finder = neighbor_count(getattr(self, parameter), parameter, counts_itself)
        return k, among.distance(self.standardize, self.metric, finder)


def neighbor_count(value: Any, name: str, counts_itself: bool = True) -> tuple[int, Any]:
    """Read a count, or a neighbours object, whose n_neighbors may count the row itself."""
    if hasattr(value, "kneighbors"):
        count = check_integer(value.n_neighbors, f"{name}.n_neighbors", 1 + counts_itself)
        return count - counts_itself, value
    return check_integer(value, name), None


def neighbors_attribute(parameter: str, counts_itself: bool = True) -> property:
    """imbalanced-learn's `nn_` attributes. Our search needs no such object, so they are lazy."""

    def build(sampler: Any) -> Any:
        from sklearn.neighbors import NearestNeighbors

        check_is_fitted(sampler)
        k, finder = neighbor_count(getattr(sampler, parameter), parameter, counts_itself)
        return NearestNeighbors(n_neighbors=k + counts_itself) if finder is None else clone(finder)

    return property(build, doc=f"An unfitted neighbours object equivalent to `{parameter}`.")


def check_parameters(sampler: Sampler) -> None:
    check_jobs(sampler.n_jobs)
    if (standardize := getattr(sampler, "standardize", None)) is not None:
        check_flag(standardize, "standardize")
    check_flag(getattr(sampler, "snap", True), "snap")
    if (metric := getattr(sampler, "metric", None)) is not None:
        check_choice(metric, "metric", METRICS)
    sampler._check_parameters()


def fit_population(sampler: Sampler, population: Population) -> tuple[Plan, Fit]:
    """The first steps of `fit_resample`, for a caller that stores the rows and draws by itself."""
    sampler._accept(population)
    plan = sampler._plan(population)
    return plan, sampler._fit(population, plan, plan.growing)


def input_rows_kept(sampler: Sampler) -> int:
    """How many rows at the top of `fit_resample`'s result are input rows."""
    kept = sampler.__dict__["_fitted"].kept
    return kept if isinstance(kept, int) else len(kept)


def without_rows(sampler: Any) -> Any:
    """A copy of a fitted sampler that keeps its parameters and reports, but cannot draw."""
    if not isinstance(sampler, Sampler):
        return clone(sampler, safe=False)
    bare = object.__new__(type(sampler))
    for name, value in vars(sampler).items():
        if name == "_fitted":
            bare.__dict__[name] = value.without_rows()
        elif name.endswith("_") and hasattr(value, "fit_resample"):
            bare.__dict__[name] = without_rows(value)
        elif not (name.endswith("_") and hasattr(value, "fit")):  # such as an SVM, with its rows
            bare.__dict__[name] = value
    return bare


def _with_idle_classes(
    sampler: Sampler, population: LocalPopulation, plan: Plan, fit: Fit, with_majority: bool
) -> Fit:
    """`fit_resample` postpones the classes that need no rows, as one may be the huge majority.

    They are fitted when they are first sampled, or pickled. A pickle leaves out the majority.
    """
    counts = population.labels.counts
    idle = [number for number, n_new in plan.added.items() if not n_new]
    if not with_majority and counts.count(max(counts)) == 1:
        idle = [number for number in idle if counts[number] < max(counts)]
    added = sampler._fit(population, plan, idle, fit.key)
    streams = dict(sorted((fit.streams | added.streams).items()))
    members = dict(sorted((fit.members | added.members).items()))
    whole = replace(fit, streams=streams, members=members, postponed=None)
    whole.keep_rows(population)
    return whole
