"""Bar plots of the gains by data set."""

from analysis import AUC, BALANCED
from matplotlib.figure import Figure
from trials import SIZES

from manifill.dimension import THRESHOLDS

COLOURS = {"PCA": "#0072B2", "DAE": "#E69F00", "local": "#009E73"}


def draw_gains(study, path):
    conformance = study.conformance.loc[False]["comp"].sort_values()
    labels = [f"{name} {score:.2f}" for name, score in conformance.items()]
    figure = Figure((11, 6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, height_ratios=(3, 2))
    for (metric, title), (upper, lower) in zip(
        ((BALANCED, "Balanced accuracy"), (AUC, "ROC AUC")), grid.T, strict=True
    ):
        scores = study.scores(metric, SIZES[0]).loc[conformance.index].set_axis(labels)
        over_smote = scores[list(COLOURS)].sub(scores["SMOTE"], axis=0)
        over_smote.plot.bar(
            ax=upper, color=COLOURS, width=0.8, title=title, ylabel="gain over SMOTE"
        )
        upper.legend(title=None)
        (scores["DAE"] - scores["PCA"]).plot.bar(
            ax=lower, color=COLOURS["DAE"], ylabel="DAE's gain over PCA", xlabel="set and m(D)"
        )
        for axes in (upper, lower):
            axes.axhline(0, color="black", linewidth=0.8)
            n_below = (conformance < THRESHOLDS["comp"]).sum()
            axes.axvline(n_below - 0.5, color="grey", linestyle="--")
    figure.savefig(path, dpi=90, metadata={"Software": None})
