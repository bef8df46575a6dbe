"""The package's imports, and the examples in its docs."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import manifill

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
MODULES = [
    module.name
    for module in pkgutil.walk_packages(manifill.__path__, "manifill.")
    if not module.name.endswith("__main__")
]


def loaded_by(code):
    command = [sys.executable, "-c", f"import sys, manifill; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_importing_loads_nothing_heavy():
    heavy = {"torch", "pandas", "matplotlib", "dask", "sklearn"}
    assert not heavy & loaded_by("manifill.knn, manifill.rbf_kernel, manifill.conformance")


def test_no_public_name_needs_an_extra_to_be_imported():
    assert not {"torch", "matplotlib", "dask"} & loaded_by("from manifill import *")


def test_includes_point_down():
    """As the imports do, which .ci/run checks."""
    layers = ["infra", "tables", "search", "kernels", "synthesis", "svm", "bindings"]
    upward = [
        f"{path.name} includes {folder}"
        for path in (ROOT / "cpp").rglob("*pp")
        for folder in re.findall(r'#include "(\w+)/', path.read_text("utf-8"))
        if layers.index(folder) > layers.index(path.relative_to(ROOT).parts[1])
    ]
    assert upward == []


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(name)).failed == 0


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(EXAMPLE.findall(page.read_text("utf-8")))
    exec(compile(code, page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_class_and_function():
    listed = (ROOT / "docs" / "reference.rst").read_text("utf-8").split()
    public = [name for name in manifill.__all__ if callable(getattr(manifill, name))]
    assert [name for name in public if name not in listed] == []
