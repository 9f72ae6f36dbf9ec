"""spaCy's parser, configured and stopped like the tagger of `with_spacy`."""

from spacy.tokens import Doc
from spacy.training import Example

from benchmarks.peers import treebank, with_spacy


def build_sentence(nlp, words):
    """The sentence boundaries are given, as they are to the other systems."""
    return Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))


def read_examples(nlp, path):
    examples = []
    for words, heads, relations in treebank.read_trees(path):
        head_indices = [head - 1 if head else index for index, head in enumerate(heads)]
        labels = ["ROOT" if relation == "root" else relation for relation in relations]
        gold = Doc(nlp.vocab, words, heads=head_indices, deps=labels)
        examples.append(Example(build_sentence(nlp, words), gold))
    return examples


def train_model(train_path, dev_path, model_path, epochs=20):
    nlp, train_epoch = with_spacy.build_pipeline(train_path, "parser", read_examples)
    dev_examples = read_examples(nlp, dev_path)
    return with_spacy.fit_model(nlp, train_epoch, dev_examples, "dep_las", model_path, epochs)


def tag_file(nlp, input_path, output_path):
    sentences = list(treebank.read_sentences(input_path, treebank.DEPREL))
    text = (build_sentence(nlp, treebank.get_column(rows, treebank.FORM)) for rows in sentences)
    docs = nlp.pipe(text, batch_size=with_spacy.TAGGING_BATCH_SIZE)
    with output_path.open("w", encoding="utf-8", newline="\n") as file:
        for rows, doc in zip(sentences, docs, strict=True):
            for row, token in zip(treebank.get_word_rows(rows), doc, strict=True):
                row[treebank.HEAD] = str(0 if token.head == token else token.head.i + 1)
                row[treebank.DEPREL] = token.dep_.lower()
            file.write("".join(map("\t".join, rows)) + "\n")
