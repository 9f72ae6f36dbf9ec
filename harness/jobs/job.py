"""The base class of jobs. A job is a pure function of its inputs, identified by their hash."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

from harness.corpora.sentences import hash_examples
from harness.errors import UserError
from harness.evaluation.metrics import Metric
from harness.jobs.artifact_formats import ARRAYS_FORMAT, ArtifactFormat, SerializedOutput
from harness.jobs.cell import Cell
from harness.models.named_arrays import NamedArrays
from harness.plugins.class_reference import track_code_usage
from harness.plugins.user_errors import describe_user_error

PROCEDURE_VERSION = 2  # part of every job id: increment it when training gives other numbers

# Job ids hash these keys of `Job.dependencies`.
VECTORS_KEY = "vectors"
FEATURES_KEY = "features"
INITIALIZATION_KEY = "start"
SILVER_TAGGER_KEY = "silver"
# Job ids hash the sorted names of `Job.test_metrics`, or for these names a boolean.
METRICS_KEYS: dict[tuple[str, ...], bool] = {
    (): False,
    ("accuracy",): False,
    ("accuracy", "f1"): True,
}


class JobSpec(Protocol):
    """Everything that a worker receives, except the outputs of the job's dependencies."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Every setting and version that determines the output. The job id hashes the keys too."""

    @property
    def data_digests(self) -> list[str]:
        """The hashes of the data that determines the output."""

    @property
    def cost(self) -> float:
        """The estimated work, in words that `hier-bilstm` could train on in the same time."""


@dataclass(frozen=True)
class JobResult[Output]:
    output: Output
    metrics: dict[str, float]
    curves: dict[str, list[float]] = field(default_factory=dict)
    tagger_files: dict[str, bytes] = field(default_factory=dict)  # if the study keeps the tagger
    # The SHA-256 of each data file that a user-defined class opened, by absolute path.
    data_files: dict[str, str] = field(default_factory=dict)


class StackShape(NamedTuple):
    """What determines which jobs can be trained together, as one stack."""

    key: Hashable  # equal for all jobs of a stack
    step_count: int  # per epoch; a stack takes as many steps as its longest job
    memory_bytes: int  # an estimate of the job's device memory in a stack


type BoundJob[Output] = Callable[[str], JobResult[Output]]  # takes the device


class OutputGetter(Protocol):
    def __call__[Output](self, job: Job[Output], /) -> Output:
        """Return the output of the finished `job`."""


class UserCodeError(UserError):
    """A user-defined class raised an exception or exited. `__cause__` has the traceback."""


@dataclass(frozen=True)
class TrackedJob[Output]:
    """Calls `run`, records the data files of user-defined classes, and names them in errors."""

    run: BoundJob[Output]

    def __call__(self, device: str) -> JobResult[Output]:
        with track_code_usage() as usage:
            try:
                result = self.run(device)
            except UserError, FloatingPointError:  # these already state their cause
                raise
            except (Exception, SystemExit) as error:
                if not usage.class_names:
                    raise
                raise UserCodeError(describe_user_error(error, usage.class_names)) from error
        return replace(result, data_files=usage.get_data_files())


@dataclass(frozen=True, eq=False)
class Job[Output](ABC):
    """A `JobSpec` with what only the driver knows: its dependencies and any test labels."""

    cell: Cell  # names the job in logs and runs, and is not part of its id
    spec: JobSpec

    # Whether the output is the same on every device.
    is_device_independent: ClassVar[bool] = False

    @property
    def dependencies(self) -> dict[str, Job[Any]]:
        """The jobs whose outputs this job reads, by the keys that its id hashes."""
        return {}

    @cached_property
    def id(self) -> str:
        metric_names = tuple(sorted(metric.name for metric in self.test_metrics))
        metrics_key = METRICS_KEYS.get(metric_names, metric_names)
        return _hash_json(self.fingerprint, self.test_digest, metrics_key)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that determines the output, which excludes the test labels."""
        dependencies = {key: job.fingerprint for key, job in self.dependencies.items()}
        return _hash_json(
            PROCEDURE_VERSION, self.spec.parameters, self.spec.data_digests, dependencies
        )

    @property
    def test_digest(self) -> str:
        """The hash of the examples that the output is scored against."""
        return hash_examples(())

    @property
    def test_metrics(self) -> tuple[Metric, ...]:
        """The metrics that the output is scored by."""
        return ()

    @cached_property
    def cost(self) -> float:
        return self.spec.cost

    @property
    def stack_shape(self) -> StackShape | None:
        """None if the job cannot be part of a stack."""
        return None

    @property
    def prefers_gpu(self) -> bool:
        """Whether the job is worth a GPU even outside a stack."""
        return False

    @property
    def keeps_tagger(self) -> bool:
        """Whether the job's result has `tagger_files`."""
        return False

    def bind_inputs(self, get_output: OutputGetter) -> BoundJob[Output]:
        """Return a picklable function that runs the job on a device and holds no test label."""
        return TrackedJob(self._bind_spec(get_output))

    @abstractmethod
    def _bind_spec(self, get_output: OutputGetter) -> BoundJob[Output]:
        """Bind `spec` to the outputs of the dependencies. The result must not reference `self`."""

    @property
    @abstractmethod
    def artifact_format(self) -> ArtifactFormat[Output]: ...

    @abstractmethod
    def serialize_output(self, output: Output, *, withhold_text: bool = False) -> SerializedOutput:
        """Score and serialize `output`. `withhold_text` moves corpus text to `private_content`."""

    def deserialize_output(self, content: bytes, private_content: bytes | None = None) -> Output:
        return self.artifact_format.deserialize(content, private_content)


class ArraysJob(Job[NamedArrays]):
    """A job whose output is not scored, and serves as an input of other jobs."""

    @property
    def artifact_format(self) -> ArtifactFormat[NamedArrays]:
        return ARRAYS_FORMAT

    def serialize_output(
        self, output: NamedArrays, *, withhold_text: bool = False
    ) -> SerializedOutput:
        return ARRAYS_FORMAT.serialize(output, withhold_text)


def index_dependencies(key: str, jobs: Sequence[Job[Any]]) -> dict[str, Job[Any]]:
    """Return `jobs` by the keys "`key` 0", "`key` 1" and so on."""
    return {f"{key} {index}": job for index, job in enumerate(jobs)}


def add_with_dependencies(job: Job[Any], jobs: dict[str, Job[Any]]) -> None:
    """Add `job` and its transitive dependencies to `jobs` by id, in topological order."""
    if job.id not in jobs:
        for dependency in job.dependencies.values():
            add_with_dependencies(dependency, jobs)
        jobs[job.id] = job


def collect_with_dependencies(jobs: Iterable[Job[Any]]) -> dict[str, Job[Any]]:
    """Return `jobs` and their transitive dependencies by id, in topological order."""
    collected: dict[str, Job[Any]] = {}
    for job in jobs:
        add_with_dependencies(job, collected)
    return collected


def _hash_json(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]
