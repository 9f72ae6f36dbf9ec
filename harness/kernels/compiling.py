"""Decorators that compile each kernel once per machine.

numba caches machine code in `__pycache__` or, if that is read-only, in the user's cache directory.
Plain `cache=True` is not enough: it loads stale code after a callee's file changes, and each of 4
concurrent workers compiles for itself (9.6 CPU seconds for `matmul` alone, against 4.4).
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from harness.hashing import hash_source

njit: Any = partial(numba.njit, fastmath={"contract", "reassoc"}, error_model="numpy")
intrinsic: Any = numba.extending.intrinsic  # its annotation counts the context as an argument


class KernelCache(FunctionCache):
    """A cache that a change to any file of this package invalidates."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), hash_source("kernels")


def compile_kernel(function: Callable[..., Any]) -> Any:
    """JIT-compile `function` under a file lock, so one process compiles and the others load."""
    dispatcher = njit(function)
    dispatcher._cache, compile_or_load = KernelCache(function), dispatcher.compile

    def compile_with_lock(signature: Any) -> Any:
        with global_compiler_lock:  # serializes threads
            dispatcher.targetctx.refresh()  # the slow part of loading, which needs no file lock
            lock_path = Path(dispatcher.stats.cache_path, "kernels.lock")
            with FileLock(lock_path, mode=0o666, is_singleton=True):  # users can share a cache
                return compile_or_load(signature)

    dispatcher.compile = compile_with_lock
    return dispatcher


def compile_inline(function: Callable[..., Any]) -> Any:
    """Inline `function` into the kernels that call it. It cannot be called from Python."""
    return njit(function, forceinline=True, no_cpython_wrapper=True)
