"""Fitted objects of every kind that users can pickle, and the answers that each gives.

To pin a release, install it, and in tests/ run `python -m support.stored stored/formatN`.
"""

import json
import pickle
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import manifill as mf
from support.samplers import SINGLE_LABEL, make

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "polars", "pyarrow")


def array(seed=0, columns=4):
    y = np.repeat([0, 1, 2], [40, 14, 10])
    X = np.random.RandomState(seed).normal(size=(len(y), columns)) + 0.9 * y[:, None]
    X[:, -1] = X[:, -1].round()
    return X, y


def frame(seed=0):
    X, y = array(seed)
    rows = np.arange(len(y))
    mixed = pd.DataFrame(
        {
            "amount": np.where(rows % 9 == 0, np.nan, X[:, 0]),
            "age": (40 + 8 * X[:, 1]).astype(np.int16),
            "visits": pd.array(np.where(rows % 7 == 0, None, rows % 5), "Int64"),
            "account": 2**60 + 3 * rows,
            "flag": X[:, 2] > 1,
            "plan": pd.Categorical.from_codes(rows % 3, ["basic", "plus", "max"], ordered=True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rows % 4, "D"),
            "email": [f"user{row}@example.org" for row in rows],
        }
    )
    return mixed, pd.Series(np.array(["common", "odd", "rare"])[y], name="outcome")


def samplers():
    X, y = array()
    mixed, outcome = frame()
    flags = np.column_stack([y == 0, y > 0, np.arange(len(y)) % 8 == 0]).astype(int)
    for name in SINGLE_LABEL:
        yield f"{name}-array", make(name), X, y
        yield f"{name}-frame", make(name), mixed, outcome
    yield "MLSMOTE-array", make("MLSMOTE"), X, flags
    yield "MLSMOTE-frame", make("MLSMOTE"), mixed, pd.DataFrame(flags, columns=list("abc"))
    table = pa.Table.from_pandas(mixed).replace_schema_metadata()
    yield "SMOTE-arrow", make("SMOTE"), table, pa.array(y)
    yield "SMOTE-polars", make("SMOTE"), pl.from_arrow(table), pl.Series("y", y)
    yield "SMOTE-floats", make("SMOTE"), pd.DataFrame(X, columns=list("abcd")), pd.Series(y)
    yield "SMOTE-sparse", make("SMOTE"), sparse.csr_matrix(X.clip(0).astype(int) * 3), y
    yield "SMOTE-lists", make("SMOTE"), X.tolist(), outcome.tolist()
    yield "SMOTE-objects", make("SMOTE"), mixed[["age", "email"]].to_numpy(), np.eye(3)[y]
    yield "SMOTE-masked", make("SMOTE"), np.ma.masked_greater(X, 3), outcome.astype("category")
    one_hot = np.column_stack([X, np.eye(3)[np.arange(len(y)) % 3]])
    yield "SMOTE-groups", make("SMOTE", one_hot_groups=[[4, 5, 6]]), one_hot, y
    yield "SMOTE-balanced", make("SMOTE"), X[26:54], y[26:54]
    yield "BorderlineSMOTE-second", make("BorderlineSMOTE", kind="borderline-2"), X, y
    yield "RandomOverSampler-blurred", make("RandomOverSampler", shrinkage=1.0), mixed, outcome
    yield "RandomOverSampler-sparse", make("RandomOverSampler"), sparse.csr_array(X.clip(0)), y
    yield "PCASampler-wide", make("PCASampler"), *array(columns=30)
    yield "DAESampler-between", make("DAESampler", start="between"), X, y
    yield "AutoSampler-conformance", make("AutoSampler", rule="conformance"), X, y
    yield "AutoSampler-cv", make("AutoSampler", rule="cv", cv=2), X, y


def fitted():
    for name, sampler, X, y in samplers():
        sampler.fit_resample(X, y)
        yield name, sampler
    X, y = array()
    yield "SMOTE-fit", make("SMOTE", sampling_strategy="all").fit(X, y)
    for kernel in ("rbf", "linear", "poly", "gaussian"):
        yield f"SVC-{kernel}", mf.SVC(kernel=kernel).fit(X, y)
    yield "SVC-sparse", mf.SVC().fit(sparse.csr_array(X), y > 0)
    yield "SVCSearch-array", mf.SVCSearch(C=[1, 10], gamma=[0.1, 1], cv=2).fit(X, y)
    model = mf.ResampledClassifier(LogisticRegression(), make("SMOTE"), cv=2)
    yield "ResampledClassifier-array", model.fit(X, y)
    model = mf.ResampledClassifier(mf.SVC(), make("AutoSampler"), cv=2)
    yield "ResampledClassifier-svc", model.fit(X, y > 0)
    model = mf.ResampledClassifier(mf.SVC(), make("SMOTEENN"), calibrate=False)
    yield "ResampledClassifier-combined", model.fit(X, y > 0)
    yield "conformance-one", mf.conformance(X, random_state=0)
    yield "conformance-all", mf.conformance_all(array(columns=8)[0], random_state=0)
    yield "compare-array", mf.compare(X, y > 0, cv=3, random_state=0, progress=False)
    compared = mf.compare(*frame(), samplers=["SMOTE"], cv=3, random_state=0, progress=False)
    answers("compare", compared)  # so that its cached tables are stored too
    yield "compare-frame", compared


def cells(data):
    """Any container, as JSON holds it: its class, its types and its values."""
    kind = type(data).__name__
    if sparse.issparse(data):
        return {"class": kind, "types": str(data.dtype), "values": data.toarray().tolist()}
    if isinstance(data, pl.DataFrame | pl.Series):
        data = data.to_arrow()
    if isinstance(data, pa.Table | pa.Array | pa.ChunkedArray):
        return {"class": kind, "values": _plain(data.to_pylist())}
    if isinstance(data, pd.DataFrame | pd.Series):
        table = pd.DataFrame(data)
        types = {str(name): str(dtype) for name, dtype in table.dtypes.items()}
        return {"class": kind, "types": types, "values": _plain(table.astype(object).to_numpy())}
    return {"class": kind, "types": str(getattr(data, "dtype", "")), "values": _plain(data)}


def _plain(value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if pd.isna(value):
        return None
    return value if isinstance(value, int | float | str) else str(value)


def _attributes(of, names):
    return {name: _plain(getattr(of, name)) for name in names.split() if hasattr(of, name)}


def answers(name, stored):
    kind = name.partition("-")[0]
    if kind == "conformance":
        results = stored if isinstance(stored, dict) else {"": stored}
        names = "method n_factors n_columns n_rows eigenvalues curve score conforms verdict notes"
        return {method: _attributes(result, names) for method, result in results.items()}
    if kind == "compare":
        tables = {"scores": cells(stored.scores), "differences": cells(stored.differences)}
        return _attributes(stored, "metric failures notes helps best") | tables
    if hasattr(stored, "predict"):
        X = array(seed=1)[0][::4]
        methods = [
            m for m in ("predict", "predict_proba", "decision_function") if hasattr(stored, m)
        ]
        names = "classes_ threshold_ support_ dual_coef_ intercept_ margin_width_ best_params_"
        return _attributes(stored, names) | {m: _plain(getattr(stored, m)(X)) for m in methods}
    found = _attributes(
        stored,
        "sampling_strategy_ sample_indices_ n_features_in_ feature_names_in_ in_danger_indices "
        "median_std_ categorical_features_ shrinkage_ n_components_ reason_ scores_",
    )
    grower = getattr(stored, "smote_", stored)
    if hasattr(grower, "sample") and any(grower.sampling_strategy_.values()):
        found["X"], found["y"] = map(cells, grower.sample(6, start=3))
        if "array" in name and kind != "MLSMOTE":  # for a method that now draws other rows
            many = np.asarray(grower.sample(4000, label=1)[0], float)
            found["mean"], found["covariance"] = _plain(many.mean(axis=0)), _plain(np.cov(many.T))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir()
    lines = [f'"versions": {json.dumps({name: version(name) for name in LIBRARIES})}']
    for name, stored in fitted():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(stored))
        lines.append(f'"{name}": {json.dumps(answers(name, stored))}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
