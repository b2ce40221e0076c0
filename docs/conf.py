"""Sphinx settings: python -m sphinx -W docs docs/_build."""

from importlib.metadata import version as installed_version

project = "sklearn_prenatal"
release = installed_version("sklearn-prenatal")
html_theme = "furo"
html_title = project
html_show_copyright = False
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]

autosummary_ignore_module_all = False
autosummary_imported_members = True
autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"^(?!.*risk_explorer)",  # the app needs a browser
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}


def _skip_routing_setters(app, what, name, member, skip, options):
    return True if name.startswith("set_") and name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_routing_setters)
