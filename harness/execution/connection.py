"""Join a Ray cluster, or start a local one that contacts nothing outside the machine."""

import logging
import os
import secrets
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock

from harness.errors import UserError
from harness.execution.reaper import start_reaper
from harness.execution.resources import Resources
from harness.execution.watchdog import Service, check_port, watch_services

logger = logging.getLogger(__name__)

# Ray reads these when it is imported, and the processes that it starts inherit them.
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` would upload the working directory
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",
    "RAY_SCHEDULER_EVENTS": "0",
    "TUNE_DISABLE_AUTO_INIT": "1",
}
LOOPBACK_ENVIRONMENT = {
    # On Linux too. Otherwise Ray finds its address by a route to 8.8.8.8, and listens on all.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
}
# Under /tmp itself, because Ray's socket paths must stay under about 100 bytes.
SCRATCH_ROOT = Path("/tmp")
SCRATCH_PREFIX = "harness-ray-"
# A joined cluster's GCS server may be restarting, or briefly unreachable. Ray allows 60 s.
GCS_RETRY_SECONDS = 30

type AbortCallback = Callable[[str], NoReturn]


@contextmanager
def connect_to_ray(resources: Resources, abort: AbortCallback) -> Iterator[None]:
    """Connect for the duration of the block. Ray must not be imported before it.

    If Ray dies, another thread calls `abort` with an error message.
    """
    os.environ.update(RAY_ENVIRONMENT)
    address = resources.address
    with (
        _join_cluster(address, abort)
        if address
        else _start_local_cluster(resources.local_core_count, abort)
    ):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray's handler dumps a stack
        yield


@contextmanager
def _join_cluster(address: str, abort: AbortCallback) -> Iterator[None]:
    import ray

    try:
        if address != "auto":  # Ray would keep trying for many minutes
            check_port(address)
        _init_ray(address=address)
    except Exception as error:  # the type differs for no cluster, a wrong token or version
        raise UserError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        with _watch_ray(abort, GCS_RETRY_SECONDS):
            yield
    finally:
        ray.shutdown()


@contextmanager
def _start_local_cluster(core_count: int, abort: AbortCallback) -> Iterator[None]:
    os.environ.update(LOOPBACK_ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32))
    os.environ.pop("RAY_ADDRESS", None)  # it would override address="local"
    import ray
    from ray._private import node, ray_constants, services

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported before it could be restricted to loopback")
    # The dashboard process starts even when it is turned off, and probes cloud metadata addresses.
    services.start_api_server = lambda *_, **__: ("", None)
    # A local cluster neither scales nor forwards logs, and each of these processes imports Ray.
    node_class: Any = node.Node
    node_class.start_monitor = node_class.start_log_monitor = lambda _: None
    with _create_scratch_directory() as directory, start_reaper(directory):
        try:
            _init_ray(
                address="local", num_cpus=core_count, include_dashboard=False, _temp_dir=directory
            )
        except Exception as error:  # Ray raises a plain Exception if its raylet dies
            raise UserError(f"Ray did not start: {error}") from error
        try:
            with _watch_ray(abort, gcs_retry_seconds=0):
                yield
        finally:
            ray.shutdown()


def _watch_ray(abort: AbortCallback, gcs_retry_seconds: float) -> AbstractContextManager[None]:
    from ray._private import worker

    node: Any = worker.global_worker.node
    gcs = Service("Ray's GCS server", node.gcs_address, gcs_retry_seconds)
    raylet = Service("the raylet of this node", f"{node.node_ip_address}:{node.node_manager_port}")
    return watch_services([gcs, raylet], abort)


def _init_ray(**options: Any) -> None:
    import ray
    from ray._private import utils, worker

    # Ray would log each lost worker. The driver retries its job, and reports a final failure.
    worker.listen_error_messages = lambda *_, **__: None
    # Ray's job table would store the command line, whose --tracking-uri can hold a password.
    utils.get_entrypoint_name = lambda: "harness"
    logger.debug("connecting to Ray at the address %s", options["address"])
    ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)


@contextmanager
def _create_scratch_directory() -> Iterator[str]:
    """Create a directory for Ray's files, and remove those of killed runs, whose locks are free."""
    for lock in SCRATCH_ROOT.glob(f"{SCRATCH_PREFIX}*/lock"):
        with suppress(OSError):  # locked, or already removed
            lock_stat = lock.lstat()
            if lock_stat.st_uid == os.getuid() and time.time() - lock_stat.st_mtime > 1:
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(
            prefix=SCRATCH_PREFIX, dir=SCRATCH_ROOT, ignore_cleanup_errors=True
        ) as directory,
        FileLock(Path(directory, "lock")),
    ):
        yield directory
