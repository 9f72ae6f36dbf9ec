"""Garbage collector settings for processes that hold millions of long-lived objects."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Disable collection in the block, and exclude its objects from later collections."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def raise_gc_threshold() -> None:
    """Raise the generation-0 threshold to 500,000, and skip the final collection at exit."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


@atexit.register  # registered before `gc.freeze`, so it runs after it
def _unfreeze_gc_for_triton() -> None:
    """Allow the final collection if Triton is loaded, which would otherwise report leaks."""
    if "triton" in sys.modules:
        gc.unfreeze()
