"""Turns the raw scores into the tables of docs/evaluation.md."""

import pandas as pd
from scipy import stats
from trials import OTHER_CLASSIFIERS, RBF, SAMPLERS, SIZES

from manifill.dimension import METHODS, THRESHOLDS
from manifill.evaluation.methods import CONTROLS, NOTHING, THRESHOLD

AUC, BALANCED = "roc_auc", "balanced_accuracy"
TITLES = {BALANCED: "bal. acc.", AUC: "AUC"}
PUBLISHED = {NOTHING: "baseline", "SMOTE": "smote", "PCA": "pca", "DAE": "dae"}
CONTESTANTS = ["SMOTE", "PCA", "DAE"]
# Between m(D) and the manifold samplers' gain over SMOTE, from the 2016 slides.
PUBLISHED_CORRELATIONS = {
    **{"comp": -0.506, "fact": -0.507, "pl": -0.306, "oc": -0.381, "pa": -0.448, "af": -0.520},
    **{"map": 0.346, "bic": -0.139, "abic": -0.225, "cd": 0.377, "mean": -0.007},
}


def markdown(columns, corner=""):
    """A table from {heading: column}."""

    def cell(value):
        return "" if pd.isna(value) else value if isinstance(value, str) else f"{value:.3f}"

    frame = pd.concat({heading: pd.Series(cells) for heading, cells in columns.items()}, axis=1)
    lines = [[corner, *frame.columns], ["---", *["--:"] * frame.shape[1]]]
    lines += [[name, *map(cell, row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def gain_and_wins(gains):
    reach = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
    return f"{gains.mean():+.3f} ± {reach:.3f} ({(gains > 0).sum()})"


def gains_over(scores, reference, methods):
    return {method: gain_and_wins(scores[method] - scores[reference]) for method in methods}


def read_all(folder, suffix):
    files = sorted(folder.glob(f"*{suffix}"))
    return pd.concat(pd.read_csv(file).assign(set=file.name.removesuffix(suffix)) for file in files)


class Study:
    def __init__(self, data, folder):
        self.published = pd.read_csv(data / "uci" / "index.csv", index_col="name")
        self.raw = read_all(folder, ".scores.csv")
        self.uci = list(self.published.index)
        self.conformance = read_all(folder, ".conformance.csv").pivot(
            index=["padded", "set"], columns="estimator", values="score"
        )

    def scores(self, metric, size, padded=False, classifier=RBF, sets=None):
        """Means over the draws: a row for each set and a column for each method."""
        rows = self.raw.query("size == @size and padded == @padded and classifier == @classifier")
        means = rows.pivot_table(index="set", columns="method", values=metric)
        return means.reindex(index=sets or self.uci, columns=[*CONTROLS, *SAMPLERS])

    def published_columns(self, kind):
        names = {f"{kind}_{theirs}": ours for ours, theirs in PUBLISHED.items()}
        return self.published.filter(names).rename(columns=names)

    def manifold_gain(self, metric):
        """The mean of PCA and DAE less SMOTE, over both sizes, by padding and set."""
        scores = pd.concat(
            {
                padded: sum(self.scores(metric, size, padded) for size in SIZES) / len(SIZES)
                for padded in (False, True)
            }
        )
        return (scores["PCA"] + scores["DAE"]) / 2 - scores["SMOTE"]

    def tables(self):
        return {
            "means": self.means(),
            "gains": self.gains(),
            "auc_by_set": self.by_set(AUC),
            "balanced_by_set": self.by_set(BALANCED),
            "padding": self.padding(),
            "correlations": self.correlations(),
            "thresholds": self.thresholds(),
            "classifiers": self.classifiers(),
            "against_threshold": self.against(THRESHOLD, BALANCED),
            "against_nothing": self.against(NOTHING, AUC),
            "wide_balanced": self.wide(BALANCED),
            "wide_auc": self.wide(AUC),
        }

    def means(self):
        return markdown(
            {
                f"{title}, {size}{', padded' * padded}": self.scores(metric, size, padded).mean()
                for metric, title in TITLES.items()
                for padded in (False, True)
                for size in SIZES
            }
        )

    def gains(self):
        others = [method for method in (*CONTROLS[1:], *SAMPLERS) if method != "SMOTE"]
        columns = {
            f"{title}, {size}": gains_over(self.scores(metric, size), "SMOTE", others)
            for metric, title in TITLES.items()
            for size in SIZES
        }
        columns["2016"] = gains_over(self.published_columns("auc"), "SMOTE", CONTESTANTS[1:])
        return markdown(columns)

    def by_set(self, metric):
        sources = {size: self.scores(metric, size)[[*PUBLISHED, "local"]] for size in SIZES}
        sources[2016] = self.published_columns("auc")
        columns = {}
        for source, scores in sources.items():
            wins = scores[CONTESTANTS].idxmax(axis=1).value_counts().reindex(CONTESTANTS).fillna(0)
            for method, column in scores.items():
                won = f"{wins[method]:.0f}" if method in wins else ""
                columns[f"{method}, {source}"] = {**column, "mean": column.mean(), "wins": won}
        return markdown(columns)

    def padding(self):
        columns = {
            f"{title}, {size}": (self.scores(metric, size) - self.scores(metric, size, True)).mean()
            for metric, title in TITLES.items()
            for size in SIZES
        }
        return markdown({**columns, "2016": self.published_columns("loss").mean()})

    def correlations(self):
        columns, scores = {}, self.conformance[list(METHODS)]
        for metric, title in TITLES.items():
            gain = self.manifold_gain(metric)
            columns[f"{title}, 16 sets"] = scores.loc[False].corrwith(gain.loc[False])
            columns[f"{title}, with padded"] = scores.corrwith(gain.reindex(scores.index))
        return markdown({**columns, "2016": PUBLISHED_CORRELATIONS}, "m(D) by")

    def thresholds(self):
        columns = {"threshold": dict(THRESHOLDS)}
        is_below = self.conformance[list(THRESHOLDS)] < pd.Series(dict(THRESHOLDS))
        for metric, title in TITLES.items():
            wins = self.manifold_gain(metric).reindex(is_below.index) > 0
            for side, chosen in (("below", is_below), ("above", ~is_below)):
                columns[f"{title}, {side}"] = {
                    estimator: f"{wins[sets].sum()} of {sets.sum()}"
                    for estimator, sets in chosen.items()
                }
        return markdown(columns, "m(D) by")

    def classifiers(self):
        return markdown(
            {
                f"{title}, {classifier}": self.scores(metric, SIZES[0], False, classifier).mean()
                for metric, title in TITLES.items()
                for classifier in OTHER_CLASSIFIERS
            }
        )

    def against(self, control, metric):
        return markdown(
            {
                name: gains_over(self.scores(metric, SIZES[0], False, name), control, SAMPLERS)
                for name in (RBF, *OTHER_CLASSIFIERS)
            }
        )

    def wide(self, metric):
        sets = sorted(set(self.raw["set"]) - set(self.uci))
        return markdown(
            {
                f"{name}, {size}": self.scores(metric, size, sets=sets).loc[name]
                for name in sets
                for size in SIZES
            }
        )
