"""The layouts in which public corpora are distributed, with sentences made up for the tests."""

import io
import itertools
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.corpora.sentences import ColumnSpec
from harness.errors import UserError
from tests.support.corpora import get_word_label_pairs, parse_file

EXPECTED = [
    [("Ida", "B-PER"), ("Voss", "I-PER"), ("rows", "O")],
    [("See", "O"), ("Lyn", "B-LOC")],
]


def format_rows(row, before="", between="\n", first_id=1):
    """Fill `row` with the word, its label, its id and its sentence's id."""
    return between.join(
        before + "".join(row.format(*p, i, n) + "\n" for i, p in enumerate(sentence, first_id))
        for n, sentence in enumerate(EXPECTED, 1)
    )


def parse_text(directory, content, name="file.txt", **options):
    return parse_file(directory, content, ColumnSpec(**options), name)


LAYOUTS = {
    "document marker without blank line": format_rows("{0} N {1}", "-DOCSTART- -X- O\n", ""),
    "tab on the separator line": format_rows("{0}\t{1}", between="\t\n"),
    "nested entities": format_rows("{2}\t{0}\t{1}\tO", "#\thttp://example.org\t[2020-01-02]\n"),
    "comment with a key": format_rows("{0} {1}", "#id=7 a\n"),
    "comment with a domain": format_rows("{0} _ _ {1}", "# id 7-a\tdomain=x\n"),
    "comment after a tab": format_rows("{0}\t{1}", "#\tfrom a letter\n"),
    "comment inside a sentence": format_rows("{0}\t{1}\n# segment = 2"),
    "header in a comment": "# word\ttag\n" + format_rows("{0}\t{1}"),
    "repeated header": format_rows("{0}\t{1}", "Token\tLabel\n"),
    "header with unknown names": "词\t标签\n" + format_rows("{0}\t{1}"),
    "header in capitals": "WORT\tKATEGORIE\n" + format_rows("{0}\t{1}"),
    "header of pandas": ",0,1\n" + format_rows("{2},{0},{1}", first_id=0),
    "title that fits": "My corpus\n\nword tag\n" + format_rows("{0} {1}"),
    "title without header": "Entities of 2020\n\n" + format_rows("{0}\t{1}"),
    "delimiter line": "sep=;\nword;tag\n" + format_rows("{0};{1}", between=";\n"),
    "spaces after commas": format_rows("{0}, {1}"),
    "empty outer columns": ",word,tag,,\n" + format_rows(",{0},{1},,", between=",,,,\n"),
    "sparse notes": "word\ttag\tnote\n" + format_rows("{0}\t{1}\t").replace("O\t", "O\tok", 1),
    "word ids without blank lines": format_rows("{2},{0},{1}", between=""),
    "sentence ids without blank lines": format_rows("{3}\t{0}\t{1}", between=""),
    "document ids with blank lines": format_rows("doc7\t{0}\t{1}"),
    "sentence ids at the end": "word,tag,sent_id\n" + format_rows("{0},{1},{3}", between=""),
    "three id columns": format_rows("doc_01   0   {2}   {0}   {1}", "#begin document (a)\n"),
    "index on blank rows": ",word,tag\n0,Ida,B-PER\n1,Voss,I-PER\n2,rows,O\n3,,\n"
    "4,See,O\n5,Lyn,B-LOC\n",
    "abbreviated sentence id": "word,tag,sid\n" + format_rows("{0},{1},s{3}", between=""),
    "lemma before form": "# global.columns = ID LEMMA FORM NE\n"
    + format_rows("{2}\t{0}x\t{0}\t{1}"),
    "ids and offsets": format_rows("{3}-{2}\t{2}-9\t{0}\t{1}"),
    "aligned with tabs": format_rows("{0}\t{1}").replace("Ida\t", "Ida\t\t"),
    "space for a tab": format_rows("{0}\t{1}").replace("rows\t", "rows "),
    "tab for a space": format_rows("{0} {1}").replace("rows ", "rows\t"),
    "quotes and spaces": format_rows('"{0}" "{1}"'),
    "doubled carriage returns": format_rows("{0},{1}").replace("\n", "\r\r\n"),
    "sentences in CSV": "Ida Voss rows;B-PER I-PER O\nSee Lyn;O B-LOC\n",
    "three factors": "Ida|N|B-PER Voss|N|I-PER rows|V|O\nSee|V|O Lyn|N|B-LOC\n",
    "labels before sentence": "id\tlabels\ttext\n"
    "1\tB-PER I-PER O\tIda Voss rows\n2\tO B-LOC\tSee Lyn\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_reader_detects_the_layout_without_options(tmp_path, name):
    assert get_word_label_pairs(parse_text(tmp_path, LAYOUTS[name])) == EXPECTED


@pytest.mark.parametrize(
    ("name", "note"),
    [("header with unknown names", "line 1: read as a header"), ("title without header", "title")],
)
def test_reader_reports_a_skipped_line_that_could_be_data(tmp_path, name, note):
    assert note in "".join(parse_text(tmp_path, LAYOUTS[name]).notes)


@pytest.mark.parametrize("word", ["word", "Token", "#", "#tag", "7", "id"])
@pytest.mark.parametrize("label", ["NN", "NOUN", "SYM", "HT"])
def test_reader_keeps_a_first_word_that_resembles_a_header_or_comment(tmp_path, word, label):
    text = f"{word} {label}\nruns VBZ\n\n" + "Dogs NN\nrun VBZ\n\n" * 4
    assert parse_file(tmp_path, text).sentences[0].words == (word, "runs")


def test_reader_tells_the_word_hash_from_comments_by_its_label(tmp_path):
    text = "# newdoc\n# sym\nis verb\n\n" * 2 + "# newdoc\nit pron\n# sym\n\n"
    words = [sentence.words for sentence in parse_file(tmp_path, text).sentences]
    assert words == [("#", "is"), ("#", "is"), ("it", "#")]


@pytest.mark.parametrize("text", ["a O\n O\nb O\n", "a\tO\n \tO\nb\tO\n", "a,O\n,O\nb,O\n"])
def test_reader_keeps_a_blank_word_and_reports_its_line(tmp_path, text):
    document = parse_text(tmp_path, text)
    assert document.sentences[0].words == ("a", " ", "b")
    assert "line 2: a blank word" in document.notes[0]


@pytest.mark.parametrize("blank_row_count", [1, 12])
def test_reader_ignores_blank_rows_if_ids_mark_the_sentences(tmp_path, blank_row_count):
    text = "".join(f"{number},{word},O\n" for number in range(4) for word in "abc")
    document = parse_text(
        tmp_path, "sent,word,tag\n" + text.replace("\n", "\n,,\n", blank_row_count)
    )
    assert [sentence.words for sentence in document.sentences] == [tuple("abc")] * 4


def test_reader_keeps_a_comment_whose_text_starts_like_a_span_label(tmp_path):
    text = "## 1\tE-mail me\nE-mail\tO\nme\tO\n"
    assert parse_text(tmp_path, text).sentences[0].words == ("E-mail", "me")


@pytest.mark.parametrize(
    ("header", "row"), [("", "{tag}\t{word}"), ("Wort\tKlasse\n", "{word}\t{tag}")]
)
def test_reader_finds_the_words_beside_an_unknown_tag_set(tmp_path, header, row):
    words = tuple(map("".join, itertools.product("abcdef", repeat=3)))
    tags = itertools.cycle(["Nc", "Vb", "Pre"])
    text = header + "".join(row.format(word=word, tag=next(tags)) + "\n" for word in words)
    assert parse_text(tmp_path, text).sentences[0].words == words


@pytest.mark.parametrize("row", ["{start}\t{end}\t{word}\tO", "{genre}\t{word}\tO"])
def test_reader_does_not_read_offsets_or_a_genre_as_words(tmp_path, row):
    words = tuple("abcdef")
    text = "\n".join(
        "".join(
            row.format(start=3 * i, end=3 * i + 2, genre=genre, word=word) + "\n"
            for i, word in enumerate(words)
        )
        for genre in ("news", "blog")
    )
    assert [s.words for s in parse_text(tmp_path, text).sentences] == [words] * 2


@pytest.mark.parametrize(
    "pairs",
    [
        [("Ida", "B_PER"), ("New_York", "B_LOC"), ("_", "O"), ("B", "O")],
        [("vitamin_B", "NN"), ("dog", "NN"), ("New_York", "NNP"), ("_", "SYM")],
    ],
)
def test_reader_assigns_inner_underscores_to_the_word_or_the_tag(tmp_path, pairs):
    document = parse_text(tmp_path, (" ".join(map("_".join, pairs)) + "\n") * 3, tasks=(("x", 2),))
    assert get_word_label_pairs(document, "x") == [pairs] * 3


def test_reader_keeps_a_leading_hashtag_if_outside_labels_are_empty(tmp_path):
    document = parse_text(tmp_path, "word,ner\n# a note,\n#win,\nIda,B-PER\nrows,\non,\n")
    assert document.sentences[0].words == ("#win", "Ida", "rows", "on")


def test_reader_selects_only_a_key_whose_values_are_mostly_spans(tmp_path):
    cells = ["Gloss=E-mail|NE=B-ORG", "Gloss=go", "Gloss=far"]
    text = "".join(f"{i}\tw" + "\t_" * 7 + f"\t{cell}\n" for i, cell in enumerate(cells, 1))
    assert parse_text(tmp_path, text, tasks=(("ner", 10),)).layout.keys == {"ner": "NE"}
    text = text.replace("|NE=B-ORG", "")
    assert not parse_text(tmp_path, text, tasks=(("misc", 10),)).layout.keys


def test_reader_keeps_a_word_column_of_underscores(tmp_path):
    document = parse_text(tmp_path, "_\tNNP\tB-PER\n_\tVBZ\tO\n\n" * 6)
    assert document.sentences[0].words == ("_", "_")


def test_reader_skips_ranges_and_keeps_morphemes_with_one_id(tmp_path):
    text = "1-2\tab\n1\ta\tX\n1\tb\tX\n1\tc\tX\n1.1\td\tX\n2\te\tX\n\n" * 2
    assert [s.words for s in parse_text(tmp_path, text).sentences] == [tuple("abce")] * 2


def test_reader_keeps_literal_quotes_in_an_unquoted_file(tmp_path):
    document = parse_text(tmp_path, '"\tPUNCT\n"a,"\tNOUN\n""\tPUNCT\n')
    assert document.sentences[0].words == ('"', '"a,"', '""')


def test_reader_selects_columns_by_header_name(tmp_path):
    text = "Gloss;Surface;Coarse tag;Fine tag\nthe;de;DET;art\ndog;hond;NOUN;n\n"
    document = parse_text(tmp_path, text, tasks=(("fine", "fine TAG"),), word="Surface")
    assert get_word_label_pairs(document, "fine") == [[("de", "art"), ("hond", "n")]]
    with pytest.raises(UserError, match="no column 'Lemma' for x, only Gloss, Surface"):
        parse_text(tmp_path, text, tasks=(("x", "Lemma"),))


def test_reader_infers_ner_unless_two_columns_could_hold_it(tmp_path):
    chunks = "Ida NNP B-NP B-PER\nrows VBZ B-VP O\n"
    assert parse_text(tmp_path, chunks).layout.tasks == {"column2": 1, "column3": 2, "ner": 3}
    assert "ner" not in parse_text(tmp_path, "Ida B-PER B-LOC\nrows O O\n").layout.tasks
    predictions = parse_text(tmp_path, "Ida B-PER O\nrows O O\n", is_prediction=True)
    assert predictions.layout.tasks["ner"] == 2


def test_reader_reads_conllu_plus_by_its_declared_columns(tmp_path):
    text = (
        "# global.columns = ID FORM UPOS FEATS SEM:NE\n"
        "1-2\tau\t_\t_\t_\n1\tà\tADP\t_\tO\n2\tle\tDET\tCase=Acc|Number=Sing\tB-X\n"
    )
    (sentence,) = parse_text(tmp_path, text, tasks=(("case", "FEATS.Case"),)).sentences
    assert sentence.labels["upos"] == ("ADP", "DET")
    assert sentence.labels["case"] == ("_", "Acc")
    assert sentence.labels["feats"] == ("_", "Case=Acc|Number=Sing")
    assert get_word_label_pairs(parse_text(tmp_path, text)) == [[("à", "O"), ("le", "B-X")]]


def test_reader_accepts_a_column_for_each_predicate(tmp_path):
    row = "1\tgo\t_\tVERB\t_\t_\t0\troot\t_\t_"
    document = parse_text(tmp_path, f"{row}\n\n{row}\tV\t_\n\n{row}\tV\n", "a.conllu")
    assert get_word_label_pairs(document, "upos") == [[("go", "VERB")]] * 3


@pytest.mark.parametrize("reference", [10, "misc.NE"])
def test_reader_reads_an_absent_span_key_as_outside(tmp_path, reference):
    text = "1\tIda" + "\t_" * 7 + "\tNE=B-PER|A=b\n2\trows" + "\t_" * 7 + "\tA=b\n"
    document = parse_text(tmp_path, text, tasks=(("ner", reference),))
    assert get_word_label_pairs(document) == [[("Ida", "B-PER"), ("rows", "O")]]


def test_reader_decodes_webanno_spans_subtokens_and_escapes(tmp_path):
    text = (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.POS|PosValue\n#T_SP=a.NamedEntity|value\n\n\n"
        "#Text=A B_ C D\n1-1\t0-1\tA\tN\tORG[1]|PER[2]\t\n1-2\t2-4\tB\\_\t\\*\tORG[1]\t\n"
        "1-2.1\t2-3\tB\t_\tLOC\t\n1-3\t5-6\tC\t_\tORG\t\n1-4\t7-8\tD\tV\t_\t\n"
    )
    (sentence,) = parse_text(tmp_path, text).sentences
    assert sentence.words == ("A", "B_", "C", "D")
    assert sentence.labels == {"xpos": tuple("N*_V"), "ner": ("B-ORG", "I-ORG", "B-ORG", "O")}


def test_reader_ignores_json_fields_that_have_no_label_per_word(tmp_path):
    records = [
        {"text": "a b", "tokens": ["a", "b"], "spans": ["X: a"], "tags": [1, -100]},
        {"text": "c d", "tokens": ["c", "\n"], "spans": [], "tags": [0, 0]},
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    document = parse_text(tmp_path, text, label_names=(("ner", ("O", "B-X")),))
    assert get_word_label_pairs(document) == [[("a", "B-X"), ("b", "_")], [("c", "O"), (" ", "O")]]
    assert list(document.layout.tasks) == ["ner"]
    assert "label_names" in parse_text(tmp_path, text).notes[0]
    with pytest.raises(UserError, match="line 1: the label 1 is beyond the 1 label names"):
        parse_text(tmp_path, text, label_names=(("ner", ("O",)),))


def build_parquet(**columns):
    pq.write_table(pa.table(columns), output := io.BytesIO())
    return output.getvalue()


def build_workbook():
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    return output.getvalue()


RECORD = '{"tokens": ["a", "b"], "tags": ["O", "O"]}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECORD * 2 + RECORD.replace('"O", ', ""), "line 3: has 2 words, but 1 label"),
        (RECORD + RECORD[:20], "line 2: is not valid JSON"),
        (RECORD + '{"tags": []}', "line 2: has no list 'tokens'"),
        (RECORD.replace('"a"', '"\\ud800"'), "line 1: is not valid JSON"),
        ('{"text": "Ida rows", "label": [[0, 3, "PER"]]}', "character offsets"),
        ('{\n  "tokens": ["a"]\n}', "one whole object on each line"),
        (f"[{RECORD}]", "a JSON array"),
        ("a b\tO O\nc d\tO O\ne f\tO\n", "line 3: has 2 words, but 1 label"),
        ("a/X b/X c/X d/X e/X\n" * 3 + "f/X g\n", "line 4: expected word/TAG, but found 'g'"),
        ('<?xml version="1.0"?>\n<text/>', "XML"),
        ("1\tB-X\n2\tO\n3\tO\n", "line 1: column 1 holds numbers"),
        ("word,tag\n,O\n,O\na,O\n", "line 2: most words in column 1"),
        (
            "tokens,tags\n" + "['a' 'b'],O O\n" * 2 + "['a' ... 'b'],O O O\n",
            "line 4: expected a list",
        ),
        ("T1\tPER 0 3\tIda\n", "brat standoff"),
        (build_workbook(), "a spreadsheet"),
        (build_parquet(word=["a"], tag=[1.5]), "found no list of words"),
        (build_parquet(tokens=[["a"]])[:-9], "cannot be read as Parquet"),
    ],
    ids=range(17),
)
def test_reader_names_the_cause_or_the_unsupported_format(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        parse_text(tmp_path, content)


def test_notes_report_a_header_that_could_be_a_word_and_late_quotes(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.corpora.formats.source.SAMPLE_CHARACTER_COUNT", 40)
    content = "Text\tNE\n" + format_rows("{0}\t{1}") + '""""\tO\n'
    header_note, quote_note = parse_text(tmp_path, content).notes
    assert "line 1: read as a header: Text, NE" in header_note
    assert 'as in """"' in quote_note
