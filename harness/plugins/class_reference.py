"""A reference to a class, which a job holds without importing it and sends with its source."""

import builtins
import hashlib
import importlib
import inspect
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter

from harness.plugins import data_files
from harness.plugins.input_files import InputFile, map_leaves
from harness.plugins.signatures import infer_parameter_type, resolve_signature

PACKAGE_PREFIX = "own_code_"  # users see it in tracebacks and in `__name__`
# Part of `__file__`, so that a path built on it explains itself, in whichever library it fails.
NO_DIRECTORY_HINT = (
    "(your code has no directory: use a Path setting, or read data files by absolute path)"
)


@dataclass(frozen=True)
class ClassReference:
    location: str  # module:class
    sources: Mapping[str, str] = field(default_factory=dict)  # a user's files, by import path
    options: Mapping[str, Any] = field(default_factory=dict)  # keyword arguments, as JSON values
    opens_data_files: bool = False  # whether it opened any during validation at planning
    source_root: Path = field(default=Path(), compare=False)  # on the driver; never hashed

    @property
    def name(self) -> str:
        return self.location.partition(":")[2]

    @property
    def module_name(self) -> str:
        return self.location.partition(":")[0]

    @property
    def is_user_defined(self) -> bool:
        return bool(self.sources)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(sorted(self.sources.items())).encode()).hexdigest()[:20]

    @property
    def package(self) -> str:
        """The name of the package that `sources` are imported into."""
        return PACKAGE_PREFIX + self.digest

    @property
    def parameters(self) -> dict[str, Any]:
        """The inputs of a job id. Built-in classes have version numbers instead."""
        if not self.is_user_defined:
            return {}
        options = {f"{self.name}.{key}": value for key, value in self.options.items()}
        options = map_leaves(options, InputFile, InputFile.get_fingerprint)
        if self.opens_data_files:  # so that no run without a record of those files is reused
            options[f"{self.name}-data-files"] = "recorded"
        return {f"{self.name}-source": f"{self.location} {self.digest}", **options}

    def import_module(self) -> ModuleType:
        if not self.is_user_defined:
            return importlib.import_module(self.module_name)
        for usage in _active_usages:
            usage.add_class(self)
        if self.package not in sys.modules:
            data_files.start_recording(self.package)
            sys.meta_path.insert(0, _Importer(self.package, self.sources))
        return importlib.import_module(f"{self.package}.{self.module_name}")

    def unload_modules(self) -> None:
        """Discard module-level state, so that the next `load_class` imports the sources again."""
        for name in list(sys.modules):
            if name.partition(".")[0] == self.package:
                del sys.modules[name]
        sys.meta_path[:] = [
            finder
            for finder in sys.meta_path
            if not (isinstance(finder, _Importer) and finder.package == self.package)
        ]

    def load_class(self) -> Any:
        cls = getattr(self.import_module(), self.name)
        if self.is_user_defined and "__signature__" not in vars(cls):
            cls.__signature__ = resolve_signature(cls)  # `inspect.signature` returns this
        return cls

    def create_instance(self, *arguments: Any, **keywords: Any) -> Any:
        cls = self.load_class()
        for name, value in self.options.items():  # held as JSON, which has no tuples
            parameter = inspect.signature(cls).parameters[name]
            value = map_leaves(value, InputFile, InputFile.write_local_copy)
            keywords[name] = TypeAdapter(infer_parameter_type(parameter)).validate_python(value)
        return cls(*arguments, **keywords)


@dataclass(eq=False)
class CodeUsage:
    """The user-defined classes that one job loads."""

    class_names: list[str] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)

    def add_class(self, reference: ClassReference) -> None:
        if reference.name not in self.class_names:
            self.class_names.append(reference.name)
        record = data_files.records.get(reference.package)
        if record and reference.package not in self.packages:
            record.start_time_ns = time.time_ns()
            if record.is_stale():  # its modules may hold the old content
                reference.unload_modules()
        self.packages.add(reference.package)

    def get_data_files(self) -> dict[str, str]:
        """Return the SHA-256 of each data file that `packages` opened, by absolute path."""
        records = [data_files.records[package] for package in self.packages]
        return dict(sorted(item for record in records for item in record.hashes.items()))


_active_usages: list[CodeUsage] = []


@contextmanager
def track_code_usage() -> Iterator[CodeUsage]:
    _active_usages.append(usage := CodeUsage())
    try:
        yield usage
    finally:
        _active_usages.remove(usage)


class _Importer(MetaPathFinder):
    """Imports sources from memory, inside a package that is named by their hash.

    So two versions of a module can live in one process, and neither shadows a library.
    """

    def __init__(self, package: str, sources: Mapping[str, str]) -> None:
        self.package = package
        self.files = {f"{package}/{path}": source for path, source in sources.items()}
        self.top_names = {path.partition("/")[0].removesuffix(".py") for path in sources}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = any(file.startswith(f"{stem}/") for file in self.files)
        file = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        if not (is_package or file in self.files):
            return None
        origin = file.replace("/", f" {NO_DIRECTORY_HINT}/", 1)
        spec = ModuleSpec(name, _Loader(name, file, self), origin=origin, is_package=is_package)
        spec.has_location = True
        return spec

    def redirect_import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Implement `__import__`, resolving the top-level names of the sources in `package`."""
        top_name = name.partition(".")[0]
        if level or top_name not in self.top_names:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top_name}"]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: _Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def get_source(self, fullname: str) -> str:
        """Return the module's source, which is empty for a directory without `__init__.py`.

        Tracebacks call this too.
        """
        return self.importer.files.get(self.path, "")

    def exec_module(self, module: ModuleType) -> None:
        overrides = {"__import__": self.importer.redirect_import}
        vars(module)["__builtins__"] = vars(builtins) | overrides
        exec(compile(self.get_source(self.name), self.path, "exec"), vars(module))
