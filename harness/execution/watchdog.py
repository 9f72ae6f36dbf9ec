"""Detect that a Ray process which the driver depends on has died.

Ray reports neither the death of the driver's raylet nor that of the GCS server: its calls then
block, or raise unrelated errors. So a thread polls their ports.
"""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

POLL_SECONDS = 0.5
CONNECT_TIMEOUT_SECONDS = 10


class Service(NamedTuple):
    name: str
    address: str  # HOST:PORT
    retry_seconds: float = 0  # how long connections may fail before it counts as dead


@contextmanager
def watch_services(services: Sequence[Service], abort: Callable[[str], NoReturn]) -> Iterator[None]:
    """Call `abort` with an error message, on another thread, if one of `services` dies."""
    stopped = threading.Event()

    def poll_services() -> None:
        while True:
            # One more check after the block, whose exception may be the symptom of a dead service.
            is_last_check = stopped.wait(POLL_SECONDS)
            for service in services:
                if error := _find_connection_error(service):
                    abort(f"{service.name} at {service.address} has died ({error})")
            if is_last_check:
                return

    thread = threading.Thread(target=poll_services, name="watchdog", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def check_port(address: str) -> None:
    """Raise `OSError` unless `address` accepts a connection, as even an overloaded server does."""
    host, _, port = address.rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_SECONDS).close()


def _find_connection_error(service: Service) -> OSError | None:
    deadline = time.monotonic() + service.retry_seconds
    while True:
        try:
            check_port(service.address)
            return None
        except OSError as error:
            if time.monotonic() >= deadline:
                return error
        time.sleep(POLL_SECONDS)
