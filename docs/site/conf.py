"""Sphinx's settings. `make html` runs it with the repository's root as its source folder, so that
a link between Markdown files means the same on the site as in a checkout."""

import os
import shlex
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_SOURCE = _HERE.parent.parent
sys.path[:0] = [str(_HERE), str(_SOURCE / "src/python")]
os.environ["NBC_LIBRARY"] = os.environ["NBC_BUILD_DIR"] + "/.libs/libnbody_curl.so"

import nbody_curl  # noqa: E402

project = "nbody_curl"
release = nbody_curl.__version__
extensions = ["myst_parser", "hawkmoth", "sphinx.ext.autodoc", "manual_pages"]

root_doc = "README"
include_patterns = ["*.md", "docs/**.md"]
exclude_patterns = [".*", "build*", "src", "tests"]  # or Sphinx would walk through them
myst_heading_anchors = 4
smartquotes = False  # it would turn --option into a dash
highlight_language = "none"
default_role = "code"
add_function_parentheses = False
toc_object_entries_show_parents = "hide"

hawkmoth_root = str(_SOURCE / "src/include")
hawkmoth_compiler = "cc"  # for the system's headers
hawkmoth_clang = [f"-I{hawkmoth_root}", *shlex.split(os.environ.get("MPI_CFLAGS", ""))]

autodoc_default_options = {"members": True, "undoc-members": True, "member-order": "bysource"}
autodoc_mock_imports = ["jax", "torch"]
autodoc_typehints = "none"  # nearly all are ArrayLike; the docstrings give the shapes

html_theme = "furo"
html_title = f"nbody_curl {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["tables.css"]
