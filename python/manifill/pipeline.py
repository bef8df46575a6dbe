"""A scikit-learn pipeline that may hold samplers.

Only fitting is written here. Everything else is done by a plain pipeline of the same steps, in
which the samplers pass their input through.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn import get_config, pipeline
from sklearn.base import clone
from sklearn.utils.metadata_routing import MethodMapping, get_routing_for_object, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_memory

from manifill._names import unknown
from manifill.tables.metadata import follow_sampler

__all__ = ["Pipeline", "make_pipeline"]

_Arguments = dict[str, dict[str, Any]]  # of one step, by method
_FITTING = ("fit", "fit_transform", "fit_predict", "fit_resample")
# Such as X_val and eval_set, which may be as long as X by chance.
_VALIDATION_DATA = re.compile(r"_val$|^eval_")


def _without_samplers(method: str) -> Any:
    def call(self: "Pipeline", *args: Any, **kwargs: Any) -> Any:
        return getattr(self._plain(), method)(*args, **kwargs)

    # Scorers read the name, and scikit-learn's checks the signature.
    call.__name__, call.__doc__ = method, f"As scikit-learn's `{method}`. Samplers are passed over."
    vars(call)["__wrapped__"] = getattr(pipeline.Pipeline, method)
    return _if_plain_has(method)(call)


def _if_plain_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self._plain(), method))


class Pipeline(pipeline.Pipeline):  # type: ignore[misc]
    """Transformers and samplers, then an estimator. Samplers act only while it is fitted.

    Arguments of `fit` that have an entry for each row, such as weights and groups, follow their
    rows through each sampler: a new row gets the entry of the row that it grew from.

    Parameters
    ----------
    steps : list of (str, estimator)
        Each but the last has `transform` or `fit_resample`, or is "passthrough".
    transform_input : list of str, optional
        With metadata routing, the arguments of `fit` that are transformed as X is, such as
        validation rows. They are never resampled.
    memory : str or joblib.Memory, optional
        Where to cache the fitted transformers and samplers, with their output.
    verbose : bool, default=False
        Print the time that each step takes to fit.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from manifill import SMOTE
    >>> X, y = make_classification(500, weights=[0.9], random_state=0)
    >>> model = Pipeline([("grow", SMOTE(random_state=0)), ("learn", LogisticRegression())])
    >>> model.fit(X, y, learn__sample_weight=1 + y).predict(X).shape
    (500,)
    """

    steps: list[tuple[str, Any]]

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit each step to the output of the one before.

        `params` are named `step__argument`, or, with metadata routing, as the steps request them.
        """
        self._fit_steps("fit", X, y, params)
        return self

    @_if_plain_has("fit_transform")  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's output. Its rows are the resampled ones."""
        return self._fit_steps("fit_transform", X, y, params)

    @_if_plain_has("fit_predict")  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's labels for the resampled rows."""
        return self._fit_steps("fit_predict", X, y, params)

    @available_if(lambda self: _is_skipped(self[-1]) or hasattr(self[-1], "fit_resample"))  # type: ignore[untyped-decorator]
    def fit_resample(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return X and y as they leave the last step."""
        return self._fit_steps("fit_resample", X, y, params)

    predict = _without_samplers("predict")
    predict_proba = _without_samplers("predict_proba")
    predict_log_proba = _without_samplers("predict_log_proba")
    decision_function = _without_samplers("decision_function")
    score = _without_samplers("score")
    score_samples = _without_samplers("score_samples")
    transform = _without_samplers("transform")
    inverse_transform = _without_samplers("inverse_transform")
    get_feature_names_out = _without_samplers("get_feature_names_out")

    def get_metadata_routing(self) -> Any:
        """A sampler's `fit_resample` gets what it requests for that method, or else for `fit`."""
        router = self._plain(len(self)).get_metadata_routing()
        for name, step in self.steps:
            if _is_sampler(step):
                mapping = MethodMapping()
                for caller in ("fit", "fit_transform", "fit_predict"):
                    mapping.add(caller=caller, callee=_requesting_method(step))
                router.add(method_mapping=mapping, **{name: step})
        return router

    def _plain(self, length: int | None = None) -> Any:
        """Of the first `length` steps, or else of all, with the last as it is."""
        if length is not None:
            return pipeline.Pipeline(_passed_over(self.steps[:length]))
        return pipeline.Pipeline([*_passed_over(self.steps[:-1]), *self.steps[-1:]])

    def _fit_steps(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        self.steps = list(self.steps)
        self._check_steps()
        memory, waiting = check_memory(self.memory), self._routed(method, params)
        # A cached step comes back as a copy, so the given one is left unfitted in any case.
        is_cached = getattr(memory, "location", True) is not None
        for position, (name, step) in enumerate(self.steps[:-1]):
            arguments = self._transformed(waiting.pop(name), position, params)
            with self._timed(position):
                if _is_skipped(step):
                    continue
                step = clone(step) if is_cached else step
                if _is_sampler(step):
                    later = self._of_training_rows(waiting)
                    X, y, step, later = memory.cache(_fit_sampler)(step, X, y, arguments, later)
                    waiting = _updated(waiting, later)
                else:
                    X, step = memory.cache(_fit_transformer)(step, X, y, arguments)
            self.steps[position] = name, step
        name, step = self.steps[-1]
        arguments = self._transformed(waiting[name], len(self) - 1, params)
        with self._timed(len(self) - 1):
            if _is_skipped(step):
                return (X, y) if method == "fit_resample" else X
            if method == "fit_transform":
                return _fit_transformer(step, X, y, arguments)[0]
            asked = _requesting_method(step) if _is_sampler(step) else method
            return getattr(step, method)(X, y, **arguments.get(asked, {}))

    def _of_training_rows(self, waiting: dict[str, _Arguments]) -> dict[str, Any]:
        """The later steps' arguments, as `step__argument`, apart from validation data."""
        return {
            f"{step}__{name}": value
            for step, arguments in waiting.items()
            for given in arguments.values()
            for name, value in given.items()
            if name not in (self.transform_input or ()) and not _VALIDATION_DATA.search(name)
        }

    def _check_steps(self) -> None:
        if not self.steps:
            raise ValueError("A pipeline needs at least one step.")
        names, own = [name for name, _ in self.steps], self.get_params(deep=False)
        for position, (name, step) in enumerate(self.steps):
            if names.count(name) > 1 or "__" in name or name in own:
                raise ValueError(
                    f"Step names must differ from each other and from {', '.join(own)}, and hold "
                    f"no '__'. Rename {name!r}."
                )
            if not _is_skipped(step):
                _check_step(name, step, is_last=position == len(names) - 1)

    def _routed(self, method: str, params: dict[str, Any]) -> dict[str, _Arguments]:
        routed: dict[str, _Arguments] = {name: {} for name, _ in self.steps}
        if get_config()["enable_metadata_routing"]:
            requested = process_routing(self, method.removesuffix("_resample"), **params)
            return routed | (dict(requested) if params else {})
        if self.transform_input is not None:
            raise ValueError(
                "transform_input needs metadata routing: "
                "call sklearn.set_config(enable_metadata_routing=True)."
            )
        for full_name, value in params.items():
            name, _, argument = full_name.partition("__")
            if not argument:
                raise ValueError(
                    f"Say which step {full_name} is for, as in {self.steps[-1][0]}__{full_name}, "
                    "or turn on metadata routing."
                )
            if name not in routed:
                raise unknown(name, list(routed), "step")
            for fitting in _FITTING:
                routed[name].setdefault(fitting, {})[argument] = value
        return routed

    def _transformed(self, arguments: _Arguments, position: int, params: Any) -> _Arguments:
        """Put those named by `transform_input` through the steps before `position`."""
        if not (self.transform_input and position):
            return arguments
        earlier = self._plain(position)
        wanted = get_routing_for_object(earlier).consumes("transform", params)

        def transform(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(transform, value))
            return earlier.transform(value, **{name: params[name] for name in wanted})

        return {
            method: {
                name: transform(value) if name in self.transform_input else value
                for name, value in given.items()
            }
            for method, given in arguments.items()
        }

    @contextmanager
    def _timed(self, position: int) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.verbose:
            step = f"(step {position + 1} of {len(self)}) Processing {self.steps[position][0]}"
            print(f"[Pipeline] {step}, total={time.perf_counter() - start:6.1f}s")


def make_pipeline(
    *steps: Any, memory: Any = None, transform_input: Any = None, verbose: bool = False
) -> Pipeline:
    """Make a `Pipeline` whose steps are named after their classes, in lower case."""
    named = pipeline.make_pipeline(*steps).steps
    return Pipeline(named, memory=memory, transform_input=transform_input, verbose=verbose)


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not isinstance(step, pipeline.Pipeline)


def _passed_over(steps: Any) -> list[tuple[str, Any]]:
    return [(name, "passthrough" if _is_sampler(step) else step) for name, step in steps]


def _requesting_method(sampler: Any) -> str:
    """scikit-learn routes to `fit_resample` only for samplers built on imbalanced-learn."""
    return "fit_resample" if hasattr(sampler, "set_fit_resample_request") else "fit"


def _holds_sampler(step: Any) -> bool:
    inner = step.steps if isinstance(step, pipeline.Pipeline) else ()
    return any(_is_sampler(each) or _holds_sampler(each) for _, each in inner)


def _check_step(name: str, step: Any, is_last: bool) -> None:
    if isinstance(step, type):
        raise TypeError(f"Step {name!r} is a class. Pass an instance: {step.__name__}().")
    if is_last:
        if not hasattr(step, "fit"):
            raise TypeError(f"The last step must have fit, or be 'passthrough', but is {step!r}.")
    elif _holds_sampler(step):
        raise TypeError(
            f"Step {name!r} is a pipeline with a sampler, which could not pass on its new y. "
            "List its steps in this pipeline."
        )
    elif _is_sampler(step) == hasattr(step, "transform"):
        raise TypeError(
            f"Step {name!r} must have either transform or fit_resample, or be 'passthrough', "
            f"but is {step!r}."
        )


def _fit_transformer(step: Any, X: Any, y: Any, arguments: _Arguments) -> tuple[Any, Any]:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **arguments.get("fit_transform", {})), step
    step.fit(X, y, **arguments.get("fit", {}))
    return step.transform(X, **arguments.get("transform", {})), step


def _fit_sampler(step: Any, X: Any, y: Any, arguments: _Arguments, later: dict[str, Any]) -> Any:
    X_new, y_new = step.fit_resample(X, y, **arguments.get(_requesting_method(step), {}))
    return X_new, y_new, step, follow_sampler(later, np.shape(X)[0], step) if later else {}


def _updated(waiting: dict[str, _Arguments], new: dict[str, Any]) -> dict[str, _Arguments]:
    return {
        step: {
            method: {name: new.get(f"{step}__{name}", value) for name, value in given.items()}
            for method, given in arguments.items()
        }
        for step, arguments in waiting.items()
    }
