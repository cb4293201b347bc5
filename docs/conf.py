"""Builds the manual as a site: sphinx-build -W docs build/site. A broken link is an error."""

import lloydkit

project, release = "lloydkit", lloydkit.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "code"

# scikit-learn adds these to every estimator, with links into its own manual.
routing = ["fit", "partial_fit", "score"]
autodoc_default_options = {
    "members": True,
    "exclude-members": ", ".join(f"set_{method}_request" for method in routing),
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
smartquotes = False  # quoted words are values to type
