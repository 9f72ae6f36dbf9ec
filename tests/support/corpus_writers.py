"""Write a corpus, which is lists of (word, label), in each format that the harness reads."""

import csv
import io
import json
import re
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.corpora.sentences import ColumnSpec

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def write_columns(corpus, row="{word}\t{label}", comment="", header="", first_id=1):
    return header + "".join(
        comment.format(number=number, text=" ".join(word for word, _ in sentence))
        + "".join(
            row.format(word=word, label=label, number=number, id=word_id) + "\n"
            for word_id, (word, label) in enumerate(sentence, first_id)
        )
        + "\n"
        for number, sentence in enumerate(corpus, 1)
    )


def write_csv(corpus, header, boundary, title=(), **options):
    """`boundary` is `id` for an id in each row, `first-id` for one in the first, or `blank`."""
    output = io.StringIO()
    writer = csv.writer(output, **options)
    writer.writerows([*title, *([header] if header else [])])
    for number, sentence in enumerate(corpus, 1):
        for index, pair in enumerate(sentence):
            ids = {"id": [number], "first-id": ["" if index else f"Sentence: {number}"]}
            writer.writerow([*ids.get(boundary, []), *pair])
        if boundary == "blank":
            writer.writerow(["", ""])
    return output.getvalue()


def build_records(corpus):
    return [
        {"id": str(number), "tokens": [w for w, _ in s], "ner_tags": [label for _, label in s]}
        for number, s in enumerate(corpus)
    ]


def write_json_lines(corpus):
    return "".join(json.dumps(record) + "\n" for record in build_records(corpus))


def write_parquet(corpus):
    records = [
        record | {"ner_tags": list(map(LABELS.index, record["ner_tags"]))}
        for record in build_records(corpus)
    ]
    features = {"ner_tags": {"feature": {"names": LABELS, "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(records, metadata=metadata), output := io.BytesIO())
    return output.getvalue()


def write_data_frame(corpus, convert=list):
    frame = pd.DataFrame(build_records(corpus))
    for name in ("tokens", "ner_tags"):
        frame[name] = frame[name].map(lambda items: str(convert(items)))
    return frame.to_csv()


def write_sentence_lines(corpus):
    return "".join("\t".join(map(" ".join, zip(*s, strict=True))) + "\n" for s in corpus)


def write_sentence_rows(corpus):
    rows = [list(map(" ".join, zip(*sentence, strict=True))) for sentence in corpus]
    return pd.DataFrame(rows, columns=["text", "labels"]).to_csv(index=False)


def write_tagged_words(corpus, delimiter):
    return "".join(" ".join(map(delimiter.join, sentence)) + "\n" for sentence in corpus)


def write_webanno(corpus):
    text = "#FORMAT=WebAnno TSV 3.3\n#T_SP=org.dkpro.ner.type.NamedEntity|identifier|value\n\n"
    span_id = 0
    for number, sentence in enumerate(corpus, 1):
        text += f"\n#Text={' '.join(word for word, _ in sentence)}\n"
        for word_id, (word, label) in enumerate(sentence, 1):
            span_id += label[0] == "B"
            cells = "_\t_" if label == "O" else f"*[{span_id}]\t{label[2:]}[{span_id}]"
            escaped = re.sub(r"[\\\[\]|_;*]|->", r"\\\g<0>", word)
            text += f"{number}-{word_id}\t0-1\t{escaped}\t{cells}\t\n"
    return text


CONLLU_ROW = "{id}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t"
CUPT_HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PROJECT:NE\n"
WRITERS = {  # by file name
    "tabs.txt": write_columns,
    "spaces.txt": partial(write_columns, row="{word} NN I-NP {label}", header="-DOCSTART-\n\n"),
    "header.tsv": partial(write_columns, header="tokens\tner_tags\n"),
    "title.tsv": partial(write_columns, header="Our corpus, version 2\n\nWort\tKlasse\n"),
    "bare-comments.txt": partial(write_columns, row="{word} {label}", comment="# newdoc\n"),
    "fitting-comments.tsv": partial(write_columns, comment="## id-{number}\t{text} text\n"),
    "word-ids.tsv": partial(write_columns, row="{id}\t{word}\t{label}", comment="#\turl\t[2009]\n"),
    "three.conllu": partial(write_columns, row="{id}\t{word}\t{label}", first_id=0),
    "sentence-ids.tsv": partial(write_columns, row="s{number}\t{word}\t{label}"),
    "labels-first.bio": partial(write_columns, row="{label}\t{word}"),
    "prefix": partial(write_columns, row="en:{word}\t{label}"),
    "misc.conllu": partial(write_columns, row=CONLLU_ROW + "SpaceAfter=No|name={label}"),
    "plus.cupt": partial(write_columns, row=CONLLU_ROW + "_\t{label}", header=CUPT_HEADER),
    "ids.csv": partial(write_csv, header=["sentence_id", "word", "tag"], boundary="id"),
    "first-ids.csv": partial(write_csv, header=["Sentence #", "Word", "Tag"], boundary="first-id"),
    "headerless.csv": partial(write_csv, header=None, boundary="id"),
    "semicolons.csv": partial(
        write_csv, header=["Token", "NER"], boundary="blank", title=[["Round 2", ""]], delimiter=";"
    ),
    "quoted.tsv": partial(write_csv, header=None, boundary="blank", delimiter="\t"),
    "all-quoted.txt": partial(
        write_csv, header=["word", "label"], boundary="blank", quoting=csv.QUOTE_ALL
    ),
    "records.jsonl": write_json_lines,
    "records.parquet": write_parquet,
    "python-lists.csv": write_data_frame,
    "numpy-lists.csv": partial(write_data_frame, convert=lambda items: pd.Series(items).to_numpy()),
    "sentences.tsv": write_sentence_lines,
    "sentences.csv": write_sentence_rows,
    "slashes.txt": partial(write_tagged_words, delimiter="/"),
    "underscores.txt": partial(write_tagged_words, delimiter="_"),
    "webanno.tsv": write_webanno,
}
# A word cannot contain a space in these.
SPACE_SEPARATED = {
    "spaces.txt",
    "bare-comments.txt",
    "sentences.csv",
    "sentences.tsv",
    "slashes.txt",
    "underscores.txt",
}


def get_column_spec(name):
    """All other files need no options."""
    return ColumnSpec((("ner", "MISC.name"),) if name == "misc.conllu" else ())
