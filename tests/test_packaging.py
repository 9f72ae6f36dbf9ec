"""The dependencies that `pyproject.toml` declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import install_gensim

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def find_imported_modules():
    for path in (CHECKOUT / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    extras = PROJECT["optional-dependencies"]
    requirements = [*PROJECT["dependencies"], *extras["pretrained"], *extras["word2vec"]]
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    providers = packages_distributions()
    libraries = set(find_imported_modules()) - sys.stdlib_module_names - {"harness"}
    undeclared = [m for m in libraries if declared.isdisjoint(map(canonicalize_name, providers[m]))]
    assert "torch" in libraries
    assert not undeclared


def test_gensim_installer_has_the_version_bound_of_the_extra():
    assert PROJECT["optional-dependencies"]["word2vec"] == [install_gensim.REQUIREMENT]
