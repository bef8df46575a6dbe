"""The tables of a comparison's summary."""

from manifill.decisions.summary import Grid
from manifill.evaluation.details import Details
from manifill.evaluation.intervals import CONFIDENCE, PRECISION, Results, title, with_other_kind
from manifill.evaluation.methods import NOTHING
from manifill.evaluation.outcomes import CLASS_METRICS

_HEADINGS = ("ROC AUC", "avg prec", "bal acc", "G-mean", "F1", "recall", "score")
_MOST_CLASSES_SHOWN, _LONGEST_LABEL = 30, 20


def score_grids(results: Results, metric: str, smote: str) -> list[Grid]:
    methods = results.controls + sorted(
        results.samplers, key=lambda name: -results.mean(name, metric)
    )
    means = [
        [name, *(results.number(results.mean(name, each), each) for each in results.ranges)]
        for name in methods
    ]
    headings = _HEADINGS[: len(results.ranges)]
    own = f", where the score is {metric}" if "score" in headings else ""
    return [
        Grid(f"Mean scores on the test rows{own}:", ["method", *headings], means),
        *(_differences(results, methods, each, smote) for each in with_other_kind(metric)),
    ]


def _differences(results: Results, methods: list[str], metric: str, smote: str) -> Grid:
    references = results.references(metric, smote)
    rows = [
        [name, *("" if name == to else results.words(name, to, metric) for to in references)]
        for name in methods
    ]
    caption = f"Differences in {title(metric)}, with {CONFIDENCE:.0%} intervals:"
    return Grid(caption, ["method", *(f"from {name}" for name in references)], rows)


def class_grids(details: Details, best: str) -> list[Grid]:
    """With more than two classes, how each fares under the method to use."""
    if len(details.class_sizes) <= 2:
        return []
    places = [CLASS_METRICS.index(name) for name in ("recall", "f1", PRECISION)]
    scores = details.by_class[best][:, places]
    has_base = best != NOTHING and NOTHING in details.by_class
    changes = scores - details.by_class[NOTHING][:, places] if has_base else scores
    rows = []
    for (label, size), own, gains in zip(details.class_sizes, scores, changes, strict=True):
        pairs = zip(own, gains, strict=True)
        cells = [f"{score:.3f}" + f" ({gain:+.3f})" * has_base for score, gain in pairs]
        rows.append((size, [str(label)[:_LONGEST_LABEL], f"{size:,}", *cells]))
    shown = [row for _, row in sorted(rows, key=lambda pair: pair[0])[:_MOST_CLASSES_SHOWN]]
    which = "Each class" if len(shown) == len(rows) else f"The {len(shown)} rarest classes"
    how = f"under {best}, and the change from doing nothing" if has_base else "against the rest"
    return [Grid(f"{which} {how}:", ["class", "rows", "recall", "F1", "avg prec"], shown)]
