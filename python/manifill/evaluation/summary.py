"""The tables of a comparison's summary."""

from manifill.decisions.metrics import METRICS, TITLES, with_other_kind
from manifill.decisions.summary import Grid
from manifill.evaluation.intervals import CONFIDENCE, Results

_HEADINGS = ("ROC AUC", "avg prec", "bal acc", "G-mean", "F1", "recall")


def score_grids(results: Results, metric: str, smote: str) -> list[Grid]:
    methods = results.controls + sorted(
        results.samplers, key=lambda name: -results.mean(name, metric)
    )
    means = [[name, *(f"{results.mean(name, each):.3f}" for each in METRICS)] for name in methods]
    grids = [Grid("Mean scores on the test rows:", ["method", *_HEADINGS], means)]
    if results.n_folds < 2:
        return grids
    return grids + [_differences(results, methods, each, smote) for each in with_other_kind(metric)]


def _differences(results: Results, methods: list[str], metric: str, smote: str) -> Grid:
    references = results.references(metric, smote)
    rows = [
        [
            name,
            *("" if name == to else str(results.difference(name, to, metric)) for to in references),
        ]
        for name in methods
    ]
    caption = f"Differences in {TITLES[metric]}, with {CONFIDENCE:.0%} intervals:"
    return Grid(caption, ["method", *(f"from {name}" for name in references)], rows)
