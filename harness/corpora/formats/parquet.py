"""Convert between Parquet and JSON Lines, so that the two formats share a reader and a writer."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.corpora.formats.blocks import OPENERS
from harness.errors import UserError

MAGIC_BYTES = "PAR1\x15"
BATCH_ROW_COUNT = 1_000
FEATURES_KEY = b"huggingface"  # the metadata that the `datasets` package writes


def read_as_json_lines(path: Path) -> Iterator[str]:
    """Yield chunks with one line per row, so that a line number is a row number."""
    with _open_file(path) as file:
        for batch in file.iter_batches(BATCH_ROW_COUNT, use_threads=False):
            lines = (json.dumps(row, ensure_ascii=False, default=str) for row in batch.to_pylist())
            yield "\n".join(lines) + "\n"


def read_label_names(path: Path) -> dict[str, list[str]]:
    """Return the names of the integer labels of each column that has them in the metadata."""
    with _open_file(path) as file:
        metadata = json.loads((file.schema_arrow.metadata or {}).get(FEATURES_KEY, "{}"))
    label_names = {}
    for column, feature in metadata.get("info", {}).get("features", {}).items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature", {})
        if isinstance(item, dict) and isinstance(item.get("names"), list):
            label_names[column] = list(map(str, item["names"]))
    return label_names


def convert_json_lines(text: str, label_names: Mapping[str, list[str]]) -> bytes:
    """Return the rows of `text` as a Parquet file, with `label_names` by column as metadata."""
    import pyarrow as pa

    features = {
        column: {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "Sequence"}
        for column, names in label_names.items()
    }
    metadata = {FEATURES_KEY: json.dumps({"info": {"features": features}})}
    return _serialize_table(pa.Table.from_pylist(_parse_rows(text), metadata=metadata))


def replace_columns(path: Path, names: list[str], json_lines: Iterable[str]) -> bytes:
    """Return the Parquet file at `path` with the columns `names` of the chunks `json_lines`."""
    import pyarrow as pa

    rows = [[row.get(name) for name in names] for chunk in json_lines for row in _parse_rows(chunk)]
    with _open_file(path) as file:
        table = file.read()
    for name, values in zip(names, zip(*rows, strict=True), strict=False):
        if name in table.column_names:
            table = table.set_column(table.column_names.index(name), name, pa.array(values))
            table = table.replace_schema_metadata()  # which describes the old column
        else:
            table = table.append_column(name, pa.array(values))
    return _serialize_table(table)


def _parse_rows(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.split("\n") if line]


def _serialize_table(table: Any) -> bytes:
    import pyarrow.parquet as pq

    output = io.BytesIO()
    pq.write_table(table, output)
    return output.getvalue()


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import pyarrow as pa  # slow to import, and few studies need it
    import pyarrow.parquet as pq

    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield pq.ParquetFile(file)
    except (pa.ArrowException, ValueError) as error:
        raise UserError(f"{path}: cannot be read as Parquet: {error}") from None
