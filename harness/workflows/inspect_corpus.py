"""Read a corpus, and compute its statistics."""

from functools import partial
from pathlib import Path
from typing import Any

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files, list_skipped_files
from harness.corpora.formats.reader import read_document
from harness.corpora.sentences import ColumnSpec
from harness.corpora.span_checks import find_span_errors
from harness.corpora.statistics import compute_statistics
from harness.errors import UserError


def inspect_corpus(path: Path, column_spec: ColumnSpec) -> dict[str, Any]:
    """Return the statistics and notes of the corpus at `path`. docs/data.md lists the keys."""
    if not path.exists():
        raise UserError(f"{path} does not exist; give the file or directory of a corpus")
    corpus = Corpus(find_files(path), read_file=partial(read_document, column_spec=column_spec))
    statistics = compute_statistics(corpus)
    notes = list_skipped_files(path) + corpus.notes + corpus.find_dev_errors()
    notes += [
        error for name in corpus.task_names for error in find_span_errors(corpus.documents, name)
    ]
    return statistics | {"notes": notes}
