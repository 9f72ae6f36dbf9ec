import pytest

from harness.errors import UserError
from tests.support.corpora import tag_text

NUMBERED = "1-2\tcannot\n1\tcan{0}\n2\tnot{0}\n2.1\tgo\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s1\tDogs bark at night .\ns2\tCats purr .\n", "--format"),
        ("Dogs bark at night .\n" * 12 + "\n", "--format"),
        ("I bark at night .\n\n" * 12, "--format"),
        ("Yes\n" * 12 + "\n", "--format"),
        ("1\tDogs" + "\t" * 8 + "\n", "write _ in empty cells"),
        ('{"text": "Dogs bark"}\n', "name its key with --word-column"),
    ],
    ids=range(6),
)
def test_stream_rejects_ambiguous_input(text, message):
    with pytest.raises(UserError, match=message):
        tag_text(text, task_name="upos")


@pytest.mark.parametrize(
    ("pattern", "label", "options"),
    [
        ("New York{0}\nsleeps{0}\n", "\tT", {"format": "columns"}),
        ("10 000{0}\n" + "dogs{0}\nbark{0}\n\n" * 6, "\tT", {}),
        ("New York\tPROPN{0}\nsleeps\tVERB{0}\n", "\tT", {}),
        ("s1\tDogs bark{0}\n", "\tT", {"format": "columns"}),
        ("Ann NNP B-PER{0}\nsings VBZ O{0}\n\n" * 6, " T", {}),
        (NUMBERED, "\tT", {"word_column": 2}),
        (NUMBERED, "\tT", {}),
        (("dogs NNS{0}\nbark VBP{0}\n" * 3 + "\n") * 30, " T", {}),
        ("a;X{0}\nb;Y{0}\n\n" * 9, ";T", {}),
        ('1,"two\nlines",a{0}\r\n1,x,b{0}\r\n', ",T", {"word_column": 3}),
        ("a\tO{0}\n \tO{0}\n\tO{0}\r\r\nb\t{0}\n", "\tT", {}),
        ("1\tNUM{0}\n2.5\tNUM{0}\n", "\tT", {}),
    ],
    ids=range(12),
)
def test_stream_yields_each_word_of_a_column_file(pattern, label, options):
    assert tag_text(pattern.format(""), **options) == pattern.format(label)


@pytest.mark.parametrize("text", ["a\tb\tc\nd\te\nf\tg\th\ti\n", "a b c\nd e\nf g h i\n"])
def test_stream_rejects_a_short_line_even_if_the_cell_total_matches(text):
    with pytest.raises(UserError, match=r"line 2: .* this line has 2"):
        tag_text(text, format="columns")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Title\n\nword\tpos\na\tX\n", {}, "Title\n\nword\tpos\tpredicted_ner\na\tX\tT\n"),
        ("word\ttag\na\tX\n", {"column": "Tag"}, "word\ttag\na\tT\n"),
        ("a/X b/Y\n\n\tc/Z\n", {}, "a/T b/T\n\n\tc/T\n"),
        ("a b\tO O\nc d e\tO O O\n", {}, "a b\tO O\tT T\nc d e\tO O O\tT T T\n"),
        ('{"words": ["é"], "n": 1}\n', {}, '{"words": ["é"], "n": 1, "predicted_ner": ["T"]}\n'),
        (
            '{"text": "a b"}\n',
            {"word_column": "text"},
            '{"text": "a b", "predicted_ner": ["T", "T"]}\n',
        ),
        ("1\ta" + "\t_" * 7 + "\tA=b\n", {"column": "MISC.x"}, "1\ta" + "\t_" * 7 + "\tA=b|x=T\n"),
        ("Yes, it is\nNo, sir\n", {}, "Yes,\tT\nit\tT\nis\tT\n\nNo,\tT\nsir\tT\n\n"),
    ],
    ids=range(8),
)
def test_tag_stream_writes_the_format_that_it_read(text, options, expected):
    assert tag_text(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\ta" + "\t_" * 8 + "\n", "1\ta\t_\t_\t_\t_\t0\tnmod:poss\t_\t_\n"),
        ("a\tX\n", "a\tX\t0\tnmod:poss\n"),
        ("a\n", "a\t0\tnmod:poss\n\n"),
    ],
)
def test_tag_stream_writes_a_parse_to_two_columns(text, expected):
    assert tag_text(text, lambda _: [["0:nmod:poss"]], task_name="parse") == expected
