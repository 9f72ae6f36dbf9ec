"""The file formats in which the outputs of jobs are stored."""

import gzip
import io
import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import orjson
from isal import igzip
from numpy.typing import ArrayLike, NDArray

from harness.evaluation.scoring import Scores, SpanCounts
from harness.models.named_arrays import NamedArrays

type Predictions = list[list[str]]  # a label for each word of each test sentence

DECODING_ERRORS = (EOFError, KeyError, ValueError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)
NAMES_KEY = ".names"  # the array that stores `NamedArrays.names` as JSON
SPAN_TYPE_PREFIX = "type:"  # of the key under which the `SpanCounts` of one type are stored


class SerializedOutput(NamedTuple):
    content: bytes  # of the artifact
    metrics: dict[str, float]  # the scores of the output
    private_content: bytes | None = None  # corpus text that was withheld from `content`


class ArtifactFormat[Output](ABC):
    name: ClassVar[str]  # the file name, which is also stored as a tag of the run
    is_small: ClassVar[bool]  # whether every load of a study can afford to read the whole file

    @abstractmethod
    def deserialize(self, content: bytes, private_content: bytes | None = None) -> Output:
        """Restore the output from the fields of a `SerializedOutput`."""

    def is_decodable(self, content: bytes) -> bool:
        """Verify the CRC embedded in `content`, for a run that has no stored checksum."""
        try:
            self.deserialize(content)
        except DECODING_ERRORS:
            return False
        return True

    def is_complete(self, path: Path) -> bool:
        """Detect a missing or truncated file at `path`, as cheaply as the format allows."""
        return path.is_file() and self.is_decodable(path.read_bytes())


class PredictionsFormat(ArtifactFormat[Predictions]):
    """Gzipped JSON. The counts fill the first line, so a report need not parse the predictions."""

    name = "predictions.json.gz"
    is_small = True

    def serialize(
        self, predictions: Predictions, scores: Scores, withhold_text: bool = False
    ) -> SerializedOutput:
        span_counts = {SPAN_TYPE_PREFIX + name: row for name, row in scores.span_counts.items()}
        # orjson and ISA-L are each six times as fast as the standard library, for every job.
        counts = orjson.dumps(scores.sentence_counts | span_counts, default=list)
        labels = orjson.dumps(predictions)
        text = b'{"counts": %b\n, "predictions": %b}' % (counts, b"[]" if withhold_text else labels)
        content = igzip.compress(text, compresslevel=2)
        return SerializedOutput(content, scores.values, labels if withhold_text else None)

    def deserialize(self, content: bytes, private_content: bytes | None = None) -> Predictions:
        predictions: Predictions = json.loads(gzip.decompress(content))["predictions"]
        return json.loads(private_content) if private_content else predictions

    def deserialize_counts(self, content: bytes) -> dict[str, NDArray[np.int32]]:
        """Return each metric's numerators and denominators `[2, sentences]`, and span counts."""
        first_line = gzip.GzipFile(fileobj=io.BytesIO(content)).readline()
        counts = json.loads(first_line + b"}")["counts"]
        return {metric_name: np.array(values, np.int32) for metric_name, values in counts.items()}

    def is_decodable(self, content: bytes) -> bool:
        try:
            return bool(gzip.decompress(content))  # much faster than also parsing the JSON
        except DECODING_ERRORS:
            return False


def select_span_counts(counts: Mapping[str, ArrayLike]) -> dict[str, SpanCounts]:
    """Return the span counts by type, given the `counts` that `deserialize_counts` returns."""
    return {
        key.removeprefix(SPAN_TYPE_PREFIX): SpanCounts._make(np.asarray(values).tolist())
        for key, values in counts.items()
        if key.startswith(SPAN_TYPE_PREFIX)
    }


class ArraysFormat(ArtifactFormat[NamedArrays]):
    name = "weights.npz"
    is_small = False

    def serialize(self, output: NamedArrays, withhold_text: bool) -> SerializedOutput:
        # The names are sentences, or words in an order that reveals sentences.
        names = json.dumps(output.names).encode()
        stored_names = np.frombuffer(b"{}" if withhold_text else names, np.uint8)
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **{NAMES_KEY: stored_names, **output.arrays})
        return SerializedOutput(file.getvalue(), {}, names if withhold_text else None)

    def deserialize(self, content: bytes, private_content: bytes | None = None) -> NamedArrays:
        with np.load(io.BytesIO(content)) as file:
            arrays = dict(file)
        stored_names = arrays.pop(NAMES_KEY).tobytes()
        return NamedArrays(json.loads(private_content or stored_names), arrays)

    def is_complete(self, path: Path) -> bool:
        return zipfile.is_zipfile(path)  # reads only the index at the end of the file


PREDICTIONS_FORMAT = PredictionsFormat()
ARRAYS_FORMAT = ArraysFormat()
ARTIFACT_FORMATS: dict[str, ArtifactFormat[Any]] = {
    PREDICTIONS_FORMAT.name: PREDICTIONS_FORMAT,
    ARRAYS_FORMAT.name: ARRAYS_FORMAT,
}
