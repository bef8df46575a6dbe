"""`manifill conformance`: score a file by several estimators of its number of factors."""

from collections.abc import Sequence

from manifill import _names
from manifill.cli import console
from manifill.cli.source import Source
from manifill.cli.table import read_table
from manifill.dimension import METHODS, THRESHOLDS, Conformance, conformance_all


def conformance(
    source: Source, asked: Sequence[str], max_factors: int | None, seed: int | None
) -> None:
    methods = [_names.find(name, (*METHODS, "all"), "method") for name in asked or THRESHOLDS]
    if "all" in methods:
        methods = list(dict.fromkeys([*THRESHOLDS, *METHODS]))
    results = list(conformance_all(read_table(source).X, methods, max_factors, seed).values())
    first = results[0]
    console.show(f"Score: factors over the {first.n_columns:,} numeric columns that vary.\n")
    console.show_table(("method", "factors", "score", "threshold", "conforms"), map(_row, results))
    console.show()
    for note in dict.fromkeys(note for result in results for note in result.notes):
        console.show(note)
    console.show(f"By {first.method}: {first.verdict}.")
    if first.conforms is not None:
        advice = "a manifold sampler" if first.conforms else "SMOTE"
        console.show(f"The published rule picks {advice}; `manifill compare` measures the choice.")


def _row(result: Conformance) -> list[str]:
    if result.n_factors is None:
        return [result.method, "", "", "", ""]
    return [
        result.method,
        f"{'at least ' if result.hit_max_factors else ''}{result.n_factors}",
        f"{result.score:.3f}",
        f"{result.threshold or ''}",
        {True: "yes", False: "no", None: ""}[result.conforms],
    ]
