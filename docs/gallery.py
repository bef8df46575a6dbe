"""Draws the pictures of the gallery and of the guides: python docs/gallery.py"""

import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import manifill
from manifill import datasets, plot

FOLDER = Path(__file__).resolve().parent / "images"
SAMPLERS = {
    "SMOTE": manifill.SMOTE(),
    "KDESampler": manifill.KDESampler(),
    "PCASampler": manifill.PCASampler(),
    "DAESampler": manifill.DAESampler(),
    "LocalManifoldSampler": manifill.LocalManifoldSampler(),
}
CURVED = {
    'DAESampler(start="between", ...)': manifill.DAESampler(
        hidden_layers=(32,) * 4, start="between", training_noise=0.15, jitter=0, steps=2000
    )
}


def new_rows(sampler, real, others, count):
    X, y = np.vstack([real, others]), np.repeat([1, 0], [len(real), len(others)])
    return sampler.set_params(random_state=0).fit(X, y).sample(count, label=1)[0]


def shape(real, view):
    others = np.random.default_rng(0).uniform(real.min(0), real.max(0), (500, 3))
    figure = Figure(figsize=(12, 8), layout="constrained")
    for position, (name, sampler) in enumerate((SAMPLERS | CURVED).items(), start=1):
        ax = figure.add_subplot(2, 3, position, projection="3d")
        plot.scatter(real, new_rows(sampler, real, others, 600), title=name, ax=ax)
        ax.view_init(*view)
        ax.set(xlabel="", ylabel="", zlabel="", xticks=[], yticks=[], zticks=[])
    return figure


def fours():
    X, digits = load_digits(return_X_y=True)
    real = X[digits == 4][::7]
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    for panel, (name, sampler) in zip(figure.subfigures(3, 2).flat, SAMPLERS.items(), strict=False):
        plot.images(real, new_rows(sampler, real, X[digits != 4], 8), title=name, figure=panel)
    return figure


def spectra():
    X, y = datasets.make_gamma_spectra(strength=0.05, random_state=0)
    synthetic = new_rows(SAMPLERS["PCASampler"], X[y == 1], X[y == 0], 5)
    figure = Figure(figsize=(12, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    energies = np.linspace(0, 3000, X.shape[1])
    plot.spectra(X[y == 1], synthetic, energies, count=5, log=True, title="PCASampler", ax=left)
    left.set(xlabel="keV", ylabel="counts")
    plot.scree(manifill.conformance(X, random_state=0), ax=right)
    return figure


def keep_pictures_of(page):
    code = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec("\n".join(code), {})
        for picture in Path().glob("*.png"):
            shutil.copy(picture, FOLDER)


if __name__ == "__main__":
    figures = {
        "helix": shape(datasets.make_helix(40, random_state=0), view=(25, -60)),
        "swiss-roll": shape(datasets.make_swiss_roll(120, random_state=0), view=(8, -82)),
        "fours": fours(),
        "spectra": spectra(),
    }
    FOLDER.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(FOLDER / f"{name}.png", dpi=70)
    for page in FOLDER.parent.glob("*-guide.md"):
        keep_pictures_of(page)
