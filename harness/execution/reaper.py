"""A process that cleans up after a local Ray when the driver exits without shutting it down.

Ray's agents and starting workers would stay for a minute or more. They are orphans by then, so an
environment variable identifies them.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MARKER_VARIABLE = "HARNESS_RAY_DIRECTORY"


@contextmanager
def start_reaper(scratch_directory: str) -> Iterator[None]:
    """Unless the block completes, kill the processes started in it and remove the directory."""
    with subprocess.Popen(
        [sys.executable, "-P", __file__, scratch_directory],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that it survives a signal to the driver's process group
    ) as reaper:
        # Without SPT_NOENV, Ray overwrites the environment of a process with its title.
        os.environ.update({MARKER_VARIABLE: scratch_directory, "SPT_NOENV": "1"})
        yield
        reaper.kill()


def _clean_up_ray(scratch_directory: str) -> None:
    import psutil  # type: ignore[import-untyped]

    for process in psutil.process_iter():
        with suppress(psutil.Error):  # another user's process, or one that has exited
            if process.environ().get(MARKER_VARIABLE) == scratch_directory:
                process.kill()
    shutil.rmtree(scratch_directory, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()  # returns when the driver closes the pipe or exits
    _clean_up_ray(sys.argv[1])
