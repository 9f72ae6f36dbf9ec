"""A CoNLL-U reader without validation, for the peers that have no fast one, and for scoring."""

import itertools

FORM, UPOS, HEAD, DEPREL = 1, 3, 6, 7  # column indices
CHUNK_SIZE = 2_000  # sentences tagged at a time


def read_sentences(path, last_column=UPOS):
    """Yield the rows of each sentence, comments included, split up to `last_column`."""
    with open(path, encoding="utf-8", newline="\n") as file:
        for is_sentence, lines in itertools.groupby(file, "\n".__ne__):
            if is_sentence:
                yield [line.split("\t", last_column + 1) for line in lines]


def get_word_rows(rows):
    return [row for row in rows if row[0].isdecimal()]


def get_column(rows, index):
    return [row[index] for row in get_word_rows(rows)]


def read_words_and_labels(path):
    return [(get_column(rows, FORM), get_column(rows, UPOS)) for rows in read_sentences(path)]


def read_trees(path):
    """Return each sentence's words, 1-based heads, and relations without subtypes."""
    return [
        (
            get_column(rows, FORM),
            list(map(int, get_column(rows, HEAD))),
            [relation.partition(":")[0] for relation in get_column(rows, DEPREL)],
        )
        for rows in read_sentences(path, DEPREL)
    ]


def relabel_file(input_path, output_path, predict_labels):
    """Write `input_path` with the labels from `predict_labels`, which takes a list of sentences."""
    sentences = read_sentences(input_path)
    with open(output_path, "w", encoding="utf-8", newline="\n") as file:
        while chunk := list(itertools.islice(sentences, CHUNK_SIZE)):
            predictions = predict_labels([get_column(rows, FORM) for rows in chunk])
            for rows, labels in zip(chunk, predictions, strict=True):
                for row, label in zip(get_word_rows(rows), labels, strict=True):
                    row[UPOS] = label
                file.write("".join(map("\t".join, rows)) + "\n")


def compute_accuracy(gold_path, tagged_path):
    """Return a percentage. `tagged_path` must have every word of `gold_path`, with a label."""
    correct = total = 0
    for gold, tagged in zip(read_sentences(gold_path), read_sentences(tagged_path), strict=True):
        labels = get_column(tagged, UPOS)
        if get_column(gold, FORM) != get_column(tagged, FORM) or {"_", ""} & set(labels):
            raise ValueError(f"{tagged_path}: a word is changed or has no label in {tagged}")
        correct += sum(map(str.__eq__, get_column(gold, UPOS), labels, strict=True))
        total += len(labels)
    return 100 * correct / total


def compute_las(gold_path, parsed_path):
    """Return a percentage. The UD scorer would reject a peer's tree that has several roots."""
    gold, parsed = (
        [arc for tree in read_trees(path) for arc in zip(*tree, strict=True)]
        for path in (gold_path, parsed_path)
    )
    return 100 * sum(map(tuple.__eq__, gold, parsed, strict=True)) / len(gold)
