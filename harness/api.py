"""Run a study from Python, and get its results as pandas frames."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from harness.analysis.formats.csv import unescape_formulas
from harness.errors import UserError, format_unknown_name_error
from harness.execution.resources import Resources, choose_address
from harness.paths import resolve_output_path
from harness.study.cell_record import STORED_KEYS, CellRecord
from harness.workflows.request import Device, RunRequest

if TYPE_CHECKING:
    from harness.models.predictor import Predictor

PathArgument = str | os.PathLike[str]

SUBPROCESS_COMMAND = [sys.executable, "-P", "-m", "harness.cli.api_subprocess"]
SUBPROCESS_ENVIRONMENT = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}
# Read as strings, since NA is a valid corpus name and 12e3 a valid job id.
TEXT_COLUMNS = (
    *(STORED_KEYS.get(field.name, field.name) for field in fields(CellRecord) if field.type is str),
    *("size", "baseline", "test_hash", "code_hash"),
)


class Results(NamedTuple):
    summary: pd.DataFrame  # a row for each entry of the tables
    cells: pd.DataFrame  # a row for each finished cell
    folder: Path  # the output directory


def run(
    study: PathArgument | None = None,
    /,
    *,
    data: PathArgument | None = None,
    out: PathArgument | None = None,
    workers: int | None = None,
    device: str | None = None,
    stack_size: int | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    tuned: PathArgument | None = None,
    **keys: Any,
) -> Results:
    """Run `study` as `harness run-grid` does. `keys` override its keys, or define it if it is None.

    The study runs in a subprocess, so the caller's Ray, MLflow, environment and signal handlers
    are unaffected.
    """
    request = RunRequest(
        None if study is None else os.fspath(study),
        data_directory=None if data is None else Path(data),
        output_directory=Path(out) if out else None,
        overrides=[
            f"{key}={json.dumps(_convert_to_json_value(value), ensure_ascii=False)}"
            for key, value in keys.items()
            if value is not None
        ],
        tuned_path=None if tuned is None else Path(tuned),
        tracking_uri=tracking_uri or None,
        device=_validate_device(device),
        resources=Resources(
            address=choose_address(address),
            workers=_validate_count("workers", workers),
            stack_size=_validate_count("stack_size", stack_size),
        ),
    )
    return results(_run_in_subprocess(request))


def results(out: PathArgument) -> Results:
    """Read the tables that a run or `harness report` last wrote to the output directory `out`."""
    directory = resolve_output_path(Path(out)).resolve()
    if not (directory / "tables/cells.csv").is_file():
        raise UserError(f"{out} holds no tables; run a study, or `harness report --out {out}`")
    return Results(
        summary=_read_table(directory / "tables/summary.csv"),
        cells=_read_table(directory / "tables/cells.csv"),
        folder=directory,
    )


def load_tagger(
    folder: PathArgument,
    *,
    device: str = "cpu",
    trust_code: bool = False,
    encoder: PathArgument | None = None,
) -> "Predictor":  # noqa: UP037 (`inspect.signature` would look the name up)
    """Load the tagger saved in `folder`. It has the methods `tag` and `confidences`."""
    from harness.models.serialization import load_predictor  # torch is slow to import
    from harness.training.devices import resolve_device

    return load_predictor(
        Path(folder),
        device=resolve_device(device),
        trust_code=trust_code,
        encoder_directory=Path(encoder) if encoder else None,
    )


def _read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, str)
    return unescape_formulas(pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""]))


def _validate_device(device: object) -> str:
    name = str(Device.auto if device is None else device)
    if name not in Device:
        raise UserError(format_unknown_name_error("device", name, map(str, Device)))
    return name


def _validate_count(name: str, value: object) -> int | None:
    if value is None:
        return None
    if not (str(value).isdecimal() and (count := int(str(value)))):
        raise UserError(f"{name}: expected a positive integer; found {value!r}")
    return count


def _convert_to_json_value(value: Any) -> Any:
    """Convert the paths, iterables and NumPy values in `value` to types that JSON has."""
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, type):
        name = value.__name__
        raise UserError(f"put the class {name} in a file, and name it as './file.py:{name}'")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json_value(item) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Iterable):
        return list(map(_convert_to_json_value, value))
    raise UserError(f"a study cannot contain {value!r}; a class is named as './file.py:Class'")


def _run_in_subprocess(request: RunRequest) -> Path:
    """Return the output directory, or raise the exception that the subprocess responds with.

    `request` goes over a socket pair, since its tracking URI can contain a password and every
    local user can read a command line.
    """
    connection, child_connection = multiprocessing.Pipe()
    with connection, ThreadPoolExecutor(max_workers=1) as executor:
        with child_connection:  # closed here, so that the child's exit ends `connection`
            process = subprocess.Popen(
                [*SUBPROCESS_COMMAND, str(child_connection.fileno())],
                pass_fds=[child_connection.fileno()],
                env=os.environ | SUBPROCESS_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        with process:
            # On a thread, or a message that exceeds the socket's buffer would deadlock the relay.
            pending_response = executor.submit(_send_request, connection, request)
            _relay_output(process)
        response = pending_response.result()
    if isinstance(response, Exception):
        raise response
    if response is None:
        raise RuntimeError(f"the harness subprocess exited with status {process.returncode}")
    return response


def _send_request(
    connection: Connection[RunRequest, Path | Exception], request: RunRequest
) -> Path | Exception | None:
    """Return the response to `request`, or None if the subprocess exits without one."""
    try:
        connection.send(request)
        return connection.recv()
    except EOFError, OSError:
        return None


def _relay_output(process: subprocess.Popen[str]) -> None:
    """Copy the output of `process` to `sys.stdout`, which a notebook displays."""
    try:
        for line in process.stdout or ():
            print(line, end="", flush=True)
    except KeyboardInterrupt:  # a notebook interrupts only its kernel
        process.send_signal(signal.SIGINT)
        process.communicate()
        raise
