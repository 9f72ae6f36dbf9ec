import pytest

from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError
from tests.support.corpora import get_word_label_pairs, parse_file


def test_reader_accepts_unusual_word_forms_and_skips_comments(tmp_path):
    text = "# sent_id = 1\n#\tA\n_\tB\n10 000\tC\n\n# a remark\n# 1\tD\n#tag\tE\n"
    assert get_word_label_pairs(parse_file(tmp_path, text)) == [
        [("#", "A"), ("_", "B"), ("10 000", "C")],
        [("# 1", "D"), ("#tag", "E")],
    ]


def test_reader_reads_words_and_labels_from_any_column(tmp_path):
    document = parse_file(tmp_path, "1\tO\ta\n2\tB-X\tb\n", ColumnSpec((("ner", 2),), word=3))
    assert get_word_label_pairs(document) == [[("a", "O"), ("b", "B-X")]]


def test_reader_names_only_a_column_of_universal_tags_upos(tmp_path):
    document = parse_file(tmp_path, "a\tDT\tDET\nb\tSYM\t_\n", ColumnSpec())
    assert document.layout.tasks == {"column2": 1, "upos": 2}
    assert get_word_label_pairs(document, "upos") == [[("a", "DET"), ("b", "_")]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "line 1: the file holds no sentences"),
        ("-DOCSTART- O\n", "line 1: the file holds no sentences"),
        ("a\tO\n\nb\n", "line 3: .* 2 columns between tabs, but this line has 1"),
        ("a O\n10 000 O\n", "line 2: .* 2 columns between spaces, but this line has 3"),
        ("a\nb\tO\nc\tO\n", "line 1: .* but this line has 1"),
        ("a\tO\n#hashtag\nc\tO\n", "line 2: .* but this line has 1"),
        ("a\tO\nNew York\nc\tO\n", "line 2: .* but this line has 1"),
        ("a b c\nd e\nf g h i\nj k l m n\n", "line 1: .* text without labels"),
        ("a b c\tpositive\nd e f\tnegative\n", "line 1: column 1 holds sentences"),
        ("a,O\n,,O\nb,O\n", "line 2: .* put a cell that contains ',' in quotes"),
        ('a,O\nb,O\n",O\nc,O\n",O\n', "line 3: opens a quote"),
        ('a,O\nb,O\nc,O\n",O\nd,O\n', "line 4: opens a quote"),
        ("a\tO\né\tO\n".encode("cp1252"), "line 2: is not UTF-8"),
        ("a\tO\n".encode("utf-16-le"), "line 1: is not UTF-8"),
        ("a\tO\n" + "b" * 2001 + "\tO\n", "line 2: .* at most 2,000 characters"),
        ("a\tO\n" * 5001, "line 5001: .* at most 5,000 words"),
        ("a\tO\n" * 100_000, "line 5001: .* at most 5,000 words"),
    ],
    ids=range(17),
)
def test_reader_rejects_an_invalid_file_with_line_and_reason(tmp_path, content, message):
    with pytest.raises(UserError, match=f"file.txt, {message}"):
        parse_file(tmp_path, content)


@pytest.mark.parametrize(("column", "message"), [(3, "no column 3 for ner"), (1, "both the words")])
def test_reader_rejects_an_invalid_task_column(tmp_path, column, message):
    with pytest.raises(UserError, match=message):
        parse_file(tmp_path, "a\tO\n", ColumnSpec((("ner", column),)))
