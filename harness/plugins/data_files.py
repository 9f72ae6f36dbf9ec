"""Record the data files that a user's code opens, through an audit hook.

A record belongs to an imported package and not to a job: a file that is read at import time or
into a module-level cache is opened once, and affects every later job in the process.
"""

import os
import site
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from harness.hashing import hash_file
from harness.plugins.input_files import get_copy_directory, get_file_version

ABSENT = ""  # the hash of a file that could not be opened
CODE_SUFFIXES = {".py", ".pyc", ".pyi", ".nbc", ".nbi"}  # the last two are numba's cache
CHECKPOINT_SUFFIXES = {".pt", ".pth", ".ckpt"}
METADATA_SUFFIXES = (".dist-info", ".egg-info")
CACHE_VARIABLES = (
    *("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "TORCH_HOME"),
    *("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR"),
)
# A file that is opened below one of these modules is not the data of the calling code.
EXEMPT_MODULES = (
    *("importlib._bootstrap", "_frozen_importlib"),  # a library that is being imported
    "importlib.metadata",  # a library that searches for its plugins, as numba does on first use
    *("harness.models.encoders", "harness.kernels", __name__),
)


@dataclass
class FileRecord:
    """The files of one imported package, by absolute path."""

    hashes: dict[str, str] = field(default_factory=dict)  # SHA-256 at the first read
    written: set[str] = field(default_factory=set)
    start_time_ns: int = field(default_factory=time.time_ns)  # of the current job

    def is_stale(self) -> bool:
        return any(hash_data_file(Path(path)) != digest for path, digest in self.hashes.items())

    def add_write(self, path: Path) -> None:
        self.written.add(str(path))
        self.hashes.pop(str(path), None)

    def add_read(self, path: Path) -> None:
        if str(path) in self.hashes or str(path) in self.written or _is_ignored(path):
            return
        if not path.exists() or (path.is_file() and not self._is_native_output(path)):
            self.hashes[str(path)] = hash_data_file(path)

    def _is_native_output(self, path: Path) -> bool:
        """Return whether `path` is a new temporary file or checkpoint.

        Native code such as `torch.save` writes without an audit event.
        """
        is_temporary = path.is_relative_to(tempfile.gettempdir())
        is_new = self.start_time_ns <= path.stat().st_ctime_ns
        return is_new and (is_temporary or path.suffix in CHECKPOINT_SUFFIXES)


records: dict[str, FileRecord] = {}  # by package name


def start_recording(package: str) -> None:
    """Call before `package` is imported. Any earlier record of it is discarded."""
    _install_hook()
    records[package] = FileRecord()


def hash_data_file(path: Path) -> str:
    try:
        return _hash_version(path, get_file_version(path))
    except OSError:
        return ABSENT


@cache
def _hash_version(path: Path, version: object) -> str:
    return hash_file(path)


@cache
def _install_hook() -> None:
    _get_ignored_directories()  # now, since it may import modules
    sys.addaudithook(_handle_event)


def _handle_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
        return
    if not (record := _find_record(sys._getframe().f_back)):
        return
    with suppress(OSError, TypeError, ValueError):  # the audited call reports an invalid path
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))
        mode, flags = arguments[1:] if event == "open" else (None, os.O_RDONLY)
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            record.add_write(path)
        elif mode or path.is_file():  # else it may be relative to a descriptor, or ":memory:"
            record.add_read(path)


def _find_record(frame: FrameType | None) -> FileRecord | None:
    """Return the record of the innermost user package on the call stack of `frame`."""
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(EXEMPT_MODULES):
            return None
        if record := records.get(module.partition(".")[0]):
            return record
        frame = frame.f_back
    return None


def _is_ignored(path: Path) -> bool:
    if path.suffix in CODE_SUFFIXES or path.parent.name.endswith(METADATA_SUFFIXES):
        return True
    parents = {*path.parents, *path.resolve().parents}
    # /dev/shm holds regular files, such as a data set that was copied there for speed.
    in_device_directory = Path("/dev") in parents and Path("/dev/shm") not in parents
    return in_device_directory or not parents.isdisjoint(_get_ignored_directories())


@cache
def _get_ignored_directories() -> set[Path]:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    directories: list[str | Path] = [
        *("/proc", "/sys", get_copy_directory()),
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        *(cache_home / "huggingface", cache_home / "torch", "~/.triton"),
        *filter(None, map(os.environ.get, CACHE_VARIABLES)),
    ]
    return {Path(os.path.expanduser(directory)).resolve() for directory in directories}
