"""Prints the manifold samplers' quality beside SMOTE's, under protocol.py.

python benchmarks/quality_manifold.py DATA/uci --halves
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

import manifill
import protocol

SAMPLERS = ["KDESampler", "PCASampler", "DAESampler", "LocalManifoldSampler", "AutoSampler"]
CLASSIFIERS = {
    "rbf": lambda columns: manifill.SVC(gamma=1 / columns),
    "linear": lambda columns: manifill.SVC(kernel="linear"),
    "neighbours": lambda columns: KNeighborsClassifier(),
    "forest": lambda columns: RandomForestClassifier(50, random_state=0),
    "boosting": lambda columns: HistGradientBoostingClassifier(max_iter=50, random_state=0),
}


def make_sampler(name, seed):
    """A sampler by its name; AutoSampler's may be followed by a colon and a rule."""
    name, _, rule = name.partition(":")
    return getattr(manifill, name)(random_state=seed, **({"rule": rule} if rule else {}))


def scores_of_set(name, X, y, options):
    """An array by draw, sampler (SMOTE first) and metric."""
    scores = []
    for draw in range(options.first_draw, options.first_draw + options.draws):
        seed = protocol.draw_seed(name, draw)
        rows = protocol.split(X, y, seed, options.minority, options.majority, options.test_rows)
        for sampler in ("SMOTE", *options.samplers):
            classifier = CLASSIFIERS[options.classifier](X.shape[1])
            result = protocol.score(rows, make_sampler(sampler, seed), classifier)
            scores.append([result["balanced_accuracy"], result["roc_auc"]])
    return np.reshape(scores, (options.draws, -1, 2))


def report(title, scores, samplers):
    """Gains come with their standard error over draws, for these sets."""
    by_draw = np.mean(scores, axis=0)
    gains = by_draw - by_draw[:, :1]
    errors = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    print(f"\n{title}\n\n| sampler | balanced accuracy | gain | ROC AUC | gain |")
    print("|---|--:|--:|--:|--:|")
    for name, *metrics in zip(samplers, by_draw.mean(0), gains.mean(0), errors, strict=True):
        cells = [f"{x:.3f} | {gain:+.4f} ± {error:.4f}" for x, gain, error in np.transpose(metrics)]
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds index.csv and a csv.gz for each set")
    parser.add_argument("--minority", type=int, default=10, help="sets need twice as many")
    parser.add_argument("--majority", type=int, default=250)
    parser.add_argument("--test-rows", type=int, default=2000, help="at most, of each class")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-draw", type=int, default=100, help="tuning used those below 100")
    parser.add_argument("--classifier", choices=CLASSIFIERS, default="rbf")
    parser.add_argument("--samplers", nargs="+", default=SAMPLERS)
    parser.add_argument("--halves", action="store_true", help="also report alternate sets")
    options = parser.parse_args()
    scores = {
        name: scores_of_set(name, X, y, options)
        for name, (X, y) in protocol.load_folder(options.folder).items()
        if y.sum() >= 2 * options.minority
    }
    names = list(scores)
    for part in [names, names[::2], names[1::2]] if options.halves else [names]:
        report(", ".join(part), [scores[name] for name in part], ["SMOTE", *options.samplers])


if __name__ == "__main__":
    main()
