"""Read the artifacts of jobs' runs, and detect those that are missing or damaged."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike

from harness.jobs.artifact_formats import ARTIFACT_FORMATS, PREDICTIONS_FORMAT, ArtifactFormat
from harness.tracking import tags
from harness.tracking.file_io import DamagedFileError, PrivateFiles
from harness.tracking.run_records import StoredRun
from harness.tracking.store import TrackingStore


def compute_checksum(content: bytes) -> str:
    """Return the value of `tags.ARTIFACT_CHECKSUM`: the size of `content` and its CRC."""
    return f"{len(content)}:{zlib.crc32(content):08x}"


class ArtifactReader:
    def __init__(self, store: TrackingStore, private_files: PrivateFiles) -> None:
        self._store, self._private_files = store, private_files

    def read_output[T](self, run: StoredRun, deserialize: Callable[[bytes, bytes | None], T]) -> T:
        """Call `deserialize` on the artifact of `run` and on its private text, if it has any."""
        content, private_content = self._read_verified(run), None
        if key := run.tags.get(tags.PRIVATE_TEXT_KEY):
            private_content = self._private_files.read_content(key)
            if private_content is None:
                raise DamagedFileError(self._private_files.directory / key)
        return deserialize(content, private_content)

    def read_counts(self, runs: Sequence[StoredRun]) -> list[Mapping[str, ArrayLike]]:
        def read_run_counts(run: StoredRun) -> Mapping[str, ArrayLike]:
            if self._store.is_local:  # `find_damaged_file` has verified it
                content = self._store.read_artifact(run, PREDICTIONS_FORMAT.name)
            else:
                content = self._read_verified(run)
            return PREDICTIONS_FORMAT.deserialize_counts(content)

        return self._map_runs(read_run_counts, runs)

    def find_damaged_file(self, run: StoredRun, is_trusted: bool) -> str | None:
        """Return the location of the artifact of `run` if a quick check finds it damaged.

        Only small local files are read in full. `is_trusted` skips the check, unless the run is
        flagged.
        """
        if tags.VERIFY_ARTIFACT in run.tags:
            return _try_reading(self._read_verified, run)
        if is_trusted:
            return None
        artifact_format = _get_format(run)
        name = artifact_format.name
        if not run.has_local_artifacts:
            with self._store.wrap_errors("read from"):
                size = self._store.get_artifact_sizes(run, [name]).get(name)
            checksum = run.tags.get(tags.ARTIFACT_CHECKSUM)
            is_complete = checksum.startswith(f"{size}:") if checksum else bool(size)
        elif artifact_format.is_small:
            return _try_reading(self._read_verified, run)
        else:
            is_complete = artifact_format.is_complete(run.get_local_path(name))
        return None if is_complete else self._store.locate_artifact(run, name)

    def find_unreadable_files(self, runs: Sequence[StoredRun]) -> dict[str, str]:
        """Read the output of each of `runs` in full, and return the damaged files by run id."""
        return self._find_read_failures(
            lambda run: self.read_output(run, _get_format(run).deserialize), runs
        )

    @contextmanager
    def flag_damaged_runs(self, runs: Iterable[StoredRun]) -> Iterator[None]:
        """If a read finds damage, tag all damaged `runs`, so that no command trusts them again."""
        try:
            yield
        except DamagedFileError as error:
            paths_by_run = self._find_read_failures(self._read_verified, list(runs))
            with self._store.wrap_errors(f"flag the damaged file {error.paths[0]} in"):
                for run_id in paths_by_run:
                    self._store.client.set_tag(run_id, tags.VERIFY_ARTIFACT, "true")
            raise DamagedFileError(*dict.fromkeys([*error.paths, *paths_by_run.values()])) from None

    def _read_verified(self, run: StoredRun) -> bytes:
        artifact_format = _get_format(run)
        with self._store.wrap_errors("read from"):
            content = self._store.read_artifact(run, artifact_format.name)
        if checksum := run.tags.get(tags.ARTIFACT_CHECKSUM):
            is_intact = compute_checksum(content) == checksum
        else:
            is_intact = artifact_format.is_decodable(content)
        if not is_intact:
            raise DamagedFileError(self._store.locate_artifact(run, artifact_format.name))
        return content

    def _find_read_failures(
        self, read: Callable[[StoredRun], object], runs: Sequence[StoredRun]
    ) -> dict[str, str]:
        """Call `read` on each of `runs`, and return the damaged files by run id."""
        paths = self._map_runs(lambda run: _try_reading(read, run), runs)
        return {run.id: path for run, path in zip(runs, paths, strict=True) if path}

    def _map_runs[T](self, read: Callable[[StoredRun], T], runs: Sequence[StoredRun]) -> list[T]:
        with self._store.wrap_errors("read from"):
            return self._store.map_runs(read, runs)


def _try_reading(read: Callable[[StoredRun], object], run: StoredRun) -> str | None:
    """Return the damaged file that `read(run)` finds, if any."""
    try:
        read(run)
    except DamagedFileError as error:
        return error.paths[0]
    return None


def _get_format(run: StoredRun) -> ArtifactFormat[Any]:
    return ARTIFACT_FORMATS.get(run.tags.get(tags.ARTIFACT_NAME, ""), PREDICTIONS_FORMAT)
