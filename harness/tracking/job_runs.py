"""Build the MLflow run of a finished or failed job."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.jobs.artifact_formats import SerializedOutput
from harness.jobs.job import Job, JobResult
from harness.tracking import tags
from harness.tracking.artifact_reader import compute_checksum
from harness.tracking.code_version import get_code_version_tags
from harness.tracking.run_records import FAILED, FINISHED, CompletedRun

MAX_ERROR_LENGTH = 5000


class FinishedJob(NamedTuple):
    job: Job[Any]
    result: JobResult[Any]
    seconds: float
    tags: dict[str, str]  # the worker's environment


def build_finished_run(
    finished: FinishedJob, output: SerializedOutput, extra_tags: Mapping[str, str]
) -> CompletedRun:
    """Return the run of `finished`, with `output` as its artifact."""
    artifact_name = finished.job.artifact_format.name
    run_tags = {
        **finished.tags,
        **extra_tags,
        tags.ARTIFACT_NAME: artifact_name,
        tags.ARTIFACT_CHECKSUM: compute_checksum(output.content),
    }
    return _build_run(finished.job, FINISHED, run_tags)._replace(
        metrics=finished.result.metrics | {"seconds": finished.seconds} | output.metrics,
        curves=finished.result.curves,
        artifacts={artifact_name: output.content},
        seconds=finished.seconds,
    )


def build_failed_run(job: Job[Any], error: str, extra_tags: Mapping[str, str]) -> CompletedRun:
    return _build_run(job, FAILED, {**extra_tags, tags.ERROR: error[-MAX_ERROR_LENGTH:]})


def redact_error(error: str) -> str:
    """Return only the exception type of the traceback `error`, whose message can quote text."""
    types = re.findall(r'^  File ".*\n(?: .*\n)*([\w.]+)(?::|$)', error, re.MULTILINE)
    return f"{types[-1] if types else 'Error'}: the message is not uploaded without `upload_text`"


def _build_run(job: Job[Any], status: str, extra_tags: Mapping[str, str]) -> CompletedRun:
    axes = job.cell.get_axes()
    return CompletedRun(
        name=str(job.cell),
        status=status,
        tags={
            tags.JOB: job.id,
            **get_code_version_tags(),
            tags.DATA_HASHES: " ".join(job.spec.data_digests),
            tags.TEST_HASH: job.test_digest,
            **extra_tags,
        },
        # An axis overrides the parameter of the same name only if the cell sets it.
        params=axes | job.spec.parameters | {key: value for key, value in axes.items() if value},
    )
