"""Write and parse small corpus files."""

from pathlib import Path

from harness.corpora.formats.reader import read_document
from harness.corpora.formats.source import Source
from harness.corpora.predictions import resolve_output_columns, tag_stream
from harness.corpora.sentences import ColumnSpec

NER_IN_COLUMN_2 = ColumnSpec((("ner", 2),))


def format_conllu_line(word_id, form, upos="X"):
    return f"{word_id}\t{form}\t_\t{upos}\t_\t_\t0\tdep\t_\t_\n"


def parse_file(directory, content, column_spec=NER_IN_COLUMN_2, name="file.txt"):
    """Write `content`, which is text or bytes, to `directory / name` and return its `Document`."""
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_document(path, column_spec)


def parse_conllu(directory, content, name="file.conllu"):
    """Write `content` to `directory / name` and return its sentences."""
    return parse_file(directory, content, ColumnSpec(), name).sentences


def get_word_label_pairs(document, task_name="ner"):
    return [list(zip(s.words, s.labels[task_name], strict=True)) for s in document.sentences]


def tag_text(text, tag=None, format=None, word_column=None, column=None, task_name="ner"):
    """Return `text` as `harness tag` writes it. By default every word gets the label T."""
    chunks = text.splitlines(True) if isinstance(text, str) else text
    source = Source(chunks, Path("text"), ColumnSpec(word=word_column), format, is_unlabeled=True)
    columns = resolve_output_columns(task_name, source, column)
    tag = tag or (lambda sentences: [["T"] * len(words) for words in sentences])
    batches = map(bytes.decode, tag_stream(source, tag, columns))
    return "".join(batches) if isinstance(text, str) else batches


def write_pmb_document(directory, tokens, status="gold", language="en"):
    """Write a Parallel Meaning Bank document. `tokens` has (word, tag) pairs."""
    tagged = "".join(
        f'<tagtoken><tags><tag type="sem">{tag}</tag><tag type="tok">{word}</tag></tags></tagtoken>'
        for word, tag in tokens
    )
    directory.mkdir(parents=True)
    xml = f"<xdrs-output><xdrs><taggedtokens>{tagged}</taggedtokens></xdrs></xdrs-output>"
    (directory / f"{language}.drs.xml").write_text(xml, encoding="utf-8")
    (directory / f"{language}.status").write_text(f"tok\tgold\nsem\t{status}\n")
