"""Run `harness run-grid`, and sample the resource usage of its processes."""

import re
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

MIB = 2**20
STATUS_INTERVAL_SECONDS, SAMPLE_INTERVAL_SECONDS = 0.01, 0.25


class TimeUsage(NamedTuple):
    cpu_seconds: float
    disk_seconds: float
    wall_seconds: float


class MemorySample(NamedTuple):
    stored_job_count: int
    resident_bytes: int
    peak_bytes: int


@dataclass
class GridMeasurement:
    """The times and `peak_bytes` are those of the driver, without its children."""

    wall_seconds: float = 0
    cpu_seconds: float = 0
    disk_seconds: float = 0  # sampled: the time that its main thread waits for the disk
    peak_bytes: int = 0
    job_count: int = 0
    planning_usage: TimeUsage | None = None  # until Ray was started
    training_usage: TimeUsage | None = None  # until the last job was stored
    started_ray: bool = False
    actor_samples: list[MemorySample] = field(default_factory=list)


def measure_grid(*arguments, output_directory=None, module="harness"):
    """Run the command of `module`. Pass its `output_directory` to also sample a single actor."""
    command = [sys.executable, "-m", module, "run-grid", *map(str, arguments)]
    with tempfile.NamedTemporaryFile() as log:
        measurement, log_path = GridMeasurement(), Path(log.name)
        start_time = status_time = sample_time = time.perf_counter()
        driver = psutil.Popen(command, stdout=log, stderr=log)
        while (status := driver.status()) != psutil.STATUS_ZOMBIE:
            now = time.perf_counter()
            if status == psutil.STATUS_DISK_SLEEP:
                measurement.disk_seconds += now - status_time
            status_time = now
            if now - sample_time > SAMPLE_INTERVAL_SECONDS:
                sample_time, measurement.wall_seconds = now, now - start_time
                with suppress(psutil.Error, OSError):  # a process has just exited
                    _sample_processes(measurement, driver, log_path, output_directory)
            time.sleep(STATUS_INTERVAL_SECONDS)
        measurement.wall_seconds = time.perf_counter() - start_time
        measurement.cpu_seconds = _read_cpu_seconds(driver)
        if driver.wait():
            sys.exit(log_path.read_text())
    return measurement


def _sample_processes(measurement, driver, log_path, output_directory):
    measurement.peak_bytes = max(measurement.peak_bytes, _read_peak_bytes(driver))
    if not measurement.started_ray:
        measurement.planning_usage = _read_usage(measurement, driver)
        measurement.started_ray = any(child.name() == "raylet" for child in driver.children())
    if not measurement.training_usage and (
        match := re.search(rb"Ran ([\d,]+) job", log_path.read_bytes())
    ):
        measurement.job_count = int(match[1].replace(b",", b""))
        measurement.training_usage = _read_usage(measurement, driver)
    for process in driver.children(recursive=True) if output_directory else ():
        if "ray::Worker" in str(process.cmdline()):
            sample = MemorySample(
                stored_job_count=len(list(output_directory.glob("artifacts/*/artifacts/*.*z"))),
                resident_bytes=process.memory_info().rss,
                peak_bytes=_read_peak_bytes(process),
            )
            measurement.actor_samples.append(sample)


def _read_usage(measurement, driver):
    return TimeUsage(_read_cpu_seconds(driver), measurement.disk_seconds, measurement.wall_seconds)


def _read_cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def _read_peak_bytes(process):
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0
