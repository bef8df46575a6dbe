"""Sphinx's settings for the manual's site: scripts/build-site"""

import re
from pathlib import Path
from pkgutil import resolve_name

import manifill

project = "manifill"
release = manifill.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
smartquotes = False  # Docstrings quote the values to type.
default_role = "code"
templates_path = ["_templates"]
autodoc_typehints = "none"  # The docstrings give the types in users' words.
napoleon_use_ivar = True
strip_signature_backslash = True  # Without it, fitted attributes lose their last underscore.
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"manifill {release}"
html_show_copyright = False
html_copy_source = False


def own_members(class_name, members):
    """Those that manifill defines. scikit-learn documents the ones that come from its classes."""
    classes = resolve_name(class_name).__mro__
    homes = {name: next((at for at in classes if name in vars(at)), object) for name in members}
    return [
        name
        for name, home in homes.items()
        if home.__module__.startswith("manifill")
        and not name.startswith(("_", "set_"))
        and vars(home)[name].__doc__
    ]


autosummary_context = {"own_members": own_members}
suppress_warnings = ["config.cache"]  # Sphinx cannot store a function between builds.


def open_with_the_readme(app, page, source):
    if page == "index":
        readme = Path(app.srcdir).with_name("README.md").read_text("utf-8")
        readme = re.sub(r"\]\((?!https?:|#)", "](../", readme)
        source[0] = readme.replace("](../docs/", "](") + source[0]


def setup(app):
    app.connect("source-read", open_with_the_readme)
