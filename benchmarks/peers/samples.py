"""Write the input files that all systems share."""

import random
import re
import sys

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.corpora.sampling import SentenceSampler

WARM_UP_SIZE = 10
# Columns 3 to 9, LEMMA to DEPS, are removed, so that no system can copy or use a gold label.
ANNOTATION = re.compile(r"^(\d+\t[^\t]+)(\t[^\t]+){7}", re.MULTILINE)


def write_sentences(path, sentences):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(sentence.source for sentence in sentences), "utf-8")
    return path


def write_cell(directory, train, dev, test):
    """Write the splits to `directory`/corpus, and the unlabeled test set to text.conllu."""
    for split, sentences in {"train": train, "dev": dev, "test": test}.items():
        write_sentences(directory / "corpus" / f"{split}.conllu", sentences)
    text = "".join(ANNOTATION.sub(r"\1" + "\t_" * 7, sentence.source) for sentence in test)
    (directory / "text.conllu").write_text(text, "utf-8")
    return directory


def write_warm_up_cell(directory, *splits):
    return write_cell(directory, *(sentences[:WARM_UP_SIZE] for sentences in splits))


def sample_splits(path, size):
    """Return the train, dev and test sentences of a study's cell with `size` and seed 1."""
    corpus = Corpus(find_files(path))
    if len(indices := SentenceSampler(corpus, seed=1).get_shuffled_indices("upos")) < size:
        sys.exit(f"{path} has {len(indices):,} training sentences, and {size:,} are needed")
    return [corpus.splits.train[i] for i in indices[:size]], corpus.splits.dev, corpus.splits.test


def iter_distinct_sentences(paths):
    seen = set()
    for path in paths:
        for sentence in Corpus(find_files(path)).sentences:
            if sentence.words not in seen:
                seen.add(sentence.words)
                yield sentence
    sys.exit(f"--text has only {len(seen):,} distinct sentences; give more treebanks")


def split_text(paths, word_count, held_out_interval=15):
    """Return a text of `word_count` words, and shuffled held-out sentences to train on."""
    text, held_out = [], []
    for index, sentence in enumerate(iter_distinct_sentences(paths)):
        if index % held_out_interval == 0:
            held_out.append(sentence)
            continue
        text.append(sentence)
        word_count -= len(sentence.words)
        if word_count <= 0:
            break
    random.Random(1).shuffle(held_out)
    return text, held_out


def count_words(sentences):
    return sum(len(sentence.words) for sentence in sentences)
