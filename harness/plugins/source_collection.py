"""Collect the source of a user's module, and of the local modules that it imports."""

import ast
import importlib.util
import os
import re
import site
import sysconfig
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness.errors import UserError
from harness.file_names import check_encodable
from harness.plugins.class_reference import ClassReference

LIBRARY_DIRECTORIES = [
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
]
PATH_CHANGE = re.compile(r"(os\.)?sys\.path(\.(insert|append|extend)|\[.*\])?|site\.addsitedir")


def resolve_class_path(spec: Any, directory: Path) -> Any:
    """If `spec` is `FILE.py:Class`, make its path absolute by resolving it in `directory`."""
    if isinstance(spec, str) and (location := spec.rpartition(":")[0]).endswith(".py"):
        path = os.path.abspath(directory / os.path.expanduser(location))
        return path + spec.removeprefix(location)
    return spec


def collect_class(spec: str) -> ClassReference:
    """Collect the sources of `spec`, which is `/path/file.py:Class` or `package.module:Class`."""
    location, _, name = spec.rpartition(":")
    if location.endswith(".py"):
        root, module = _locate_script(Path(location))
    elif installed_root := _find_installed_root(location.partition(".")[0]):
        root, module = installed_root, location
    else:
        raise UserError(f"no package '{location}' is installed; a file is written ./FILE.py:{name}")

    sources: dict[str, str] = {}
    find_root = cache(partial(_find_local_root, root=root, entry_name=module.partition(".")[0]))
    pending_modules = [module]
    for module_name in pending_modules:
        parts = module_name.split(".")
        if not (directory := find_root(parts[0])):
            continue
        for path in _find_module_files(directory, parts):
            if path not in sources:
                sources[path], tree = _parse_source(directory / path)
                if not _is_library(directory):
                    _reject_path_changes(tree, directory / path)
                pending_modules += _find_imports(tree, package=path.split("/")[:-1])
    if not _find_module_file(root, module.split(".")):
        raise UserError(f"there is no Python source for the module '{module}'")
    return ClassReference(f"{module}:{name}", sources, source_root=root)


def _locate_script(file: Path) -> tuple[Path, str]:
    """Return the import root of `file`, and its module name under that root."""
    check_encodable(str(file))
    if not file.is_file():
        raise UserError(f"{file} does not exist")
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    parts = file.relative_to(root).with_suffix("").parts
    if any("." in part for part in parts):
        raise UserError(f"{file}: Python cannot import a name with a dot in it; rename it")
    return root, ".".join(parts).removesuffix(".__init__")


def _find_local_root(top_name: str, root: Path, entry_name: str) -> Path | None:
    """Return the import root of `top_name`, or None for a library, which workers have installed.

    `root` and `entry_name` are the import root and top-level name of the class's module.
    """
    if top_name == entry_name:
        return root
    if top_name == "harness":
        return None
    installed = _find_installed_root(top_name)
    # A directory without `__init__.py` has lower precedence than an installed module.
    if not _is_library(root) and (
        _find_module_file(root, [top_name]) or ((root / top_name).is_dir() and not installed)
    ):
        return root
    if not installed or _is_library(installed) or any((installed / top_name).rglob("*.so")):
        return None
    return installed


def _find_installed_root(top_name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(top_name)
    except ValueError, ImportError:
        return None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent
    return Path(spec.origin).parent if spec and spec.origin and spec.has_location else None


def _is_library(directory: Path) -> bool:
    return any(
        directory.resolve().is_relative_to(Path(library).resolve())
        for library in LIBRARY_DIRECTORIES
    )


def _find_module_files(root: Path, parts: list[str]) -> Iterator[str]:
    """Yield the files that importing the module `parts` runs: its parent packages, then itself."""
    return filter(None, (_find_module_file(root, parts[:end]) for end in range(1, len(parts) + 1)))


def _find_module_file(root: Path, parts: list[str]) -> str | None:
    stem = "/".join(parts)
    candidates = f"{stem}/__init__.py", f"{stem}.py"
    return next((path for path in candidates if (root / path).is_file()), None)


def _parse_source(file: Path) -> tuple[str, ast.Module]:
    try:
        source = importlib.util.decode_source(file.read_bytes())
        return source, ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        raise UserError(f"{file}{line}: {getattr(error, 'msg', error)}") from None


def _reject_path_changes(tree: ast.Module, file: Path) -> None:
    """Raise a `UserError` if `tree` modifies `sys.path`.

    A module found through a modified `sys.path` could be neither hashed nor sent.
    """
    nodes = list(ast.walk(tree))
    qualified_names: dict[str, str] = {}  # by the name that an import binds
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            qualified_names |= {
                alias.asname or alias.name: base + alias.name for alias in node.names
            }
    targets = [node.func for node in nodes if isinstance(node, ast.Call)]
    targets += [
        node
        for node in nodes
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
    ]
    for target in targets:
        text = re.sub(
            r"^\w+", lambda name: qualified_names.get(name[0], name[0]), ast.unparse(target)
        )
        if PATH_CHANGE.fullmatch(text):
            raise UserError(
                f"{file}, line {target.lineno}: a module found by changing sys.path would not reach"
                " workers, and editing it would rerun nothing; remove the line, and put the module"
                " beside this file or its directory in PYTHONPATH"
            )


def _find_imports(tree: ast.Module, package: list[str]) -> Iterator[str]:
    """Yield every imported name that may be a module, including imports inside functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*base, node.module, alias.name]))
