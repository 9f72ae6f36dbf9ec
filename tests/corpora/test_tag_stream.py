"""`tag_stream` on unbounded input."""

import itertools

import pytest

from tests.support.corpora import tag_text
from tests.support.helpers import read_sample_sentences


@pytest.mark.parametrize("sentence", [read_sample_sentences()[0], "a\tX\nb\tY\n\n", "a b c\nd\n"])
def test_tag_stream_reads_infinite_input_incrementally(monkeypatch, sentence):
    monkeypatch.setattr("harness.corpora.stream.BATCH_WORD_COUNT", 2_000)
    monkeypatch.setattr("harness.corpora.formats.source.SAMPLE_CHARACTER_COUNT", 10_000)
    counter = itertools.count()
    lines = (line for line in itertools.cycle(sentence.splitlines(True)) if next(counter) >= 0)
    batches = tag_text(lines, task_name="upos")
    written_line_count = sum(text.count("\n") for text in itertools.islice(batches, 5))
    assert written_line_count > 10_000
    assert next(counter) < written_line_count + 100
