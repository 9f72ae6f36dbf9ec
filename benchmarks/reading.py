"""The time and memory of reading each format, at two sizes.

python -m benchmarks.reading
"""

import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.markdown_table import print_header, print_row
from harness.corpora.formats.reader import read_document
from harness.gc_tuning import raise_gc_threshold
from tests.support.corpus_writers import LABELS, WRITERS, get_column_spec

WORD_COUNTS = (100_000, 1_000_000)
SENTENCE_LENGTH, VOCABULARY_SIZE = 20, 30_000
FILE_NAMES = {
    "CoNLL-U, with a MISC key": "misc.conllu",
    "Columns": "tabs.txt",
    "Columns with word ids": "word-ids.tsv",
    "CSV with sentence ids": "ids.csv",
    "WebAnno TSV": "webanno.tsv",
    "JSON Lines": "records.jsonl",
    "Parquet": "records.parquet",
    "Sentence, tab, labels": "sentences.tsv",
    "word/TAG": "slashes.txt",
}


def write_corpus(path, word_count):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(VOCABULARY_SIZE)]
    corpus = [
        [(word, rng.choice(LABELS)) for word in rng.choices(vocabulary, k=SENTENCE_LENGTH)]
        for _ in range(word_count // SENTENCE_LENGTH)
    ]
    content = WRITERS[path.name](corpus)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def measure_reading(path):
    """Return the CPU seconds of reading `path`, and the peak memory of the process in MiB."""
    raise_gc_threshold()
    start = time.process_time()
    read_document(path, get_column_spec(path.name))
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run_in_new_process(function, *arguments):
    with ProcessPoolExecutor(1) as executor:
        return executor.submit(function, *arguments).result()


if __name__ == "__main__":
    print_header("Format", *(f"{count:,} words" for count in WORD_COUNTS))
    with tempfile.TemporaryDirectory() as directory:
        for description, name in FILE_NAMES.items():
            entries = []
            for word_count in WORD_COUNTS:
                run_in_new_process(write_corpus, Path(directory, name), word_count)
                seconds, mebibytes = run_in_new_process(measure_reading, Path(directory, name))
                entries.append(f"{seconds:.2f} s, {mebibytes:.0f} MiB")
            print_row(description, *entries)
