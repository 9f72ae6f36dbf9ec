"""python-crfsuite with the usual features: a window of words, affixes and shape flags.

It trains with 60 iterations of L-BFGS and c1 = c2 = 0.05, and does not read the dev set.
"""

import time

import pycrfsuite

from benchmarks.peers.treebank import read_words_and_labels, relabel_file

WINDOW_OFFSETS = -2, -1, 0, 1, 2
AFFIX_LENGTHS = 1, 2, 3, 4


def extract_features(words):
    padded = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]
    sentence_features = []
    for index, word in enumerate(words):
        lowercase = padded[index + 2]
        features = ["bias", *(f"w{i}={padded[index + 2 + i]}" for i in WINDOW_OFFSETS)]
        for length in AFFIX_LENGTHS:
            features += f"p{length}={lowercase[:length]}", f"s{length}={lowercase[-length:]}"
        flags = {"title": word.istitle(), "upper": word.isupper(), "digit": word.isdigit()}
        sentence_features.append(features + [name for name, is_set in flags.items() if is_set])
    return sentence_features


def build_trainer(sentences, epochs):
    parameters = {"c1": 0.05, "c2": 0.05, "max_iterations": epochs}
    trainer = pycrfsuite.Trainer("lbfgs", parameters, verbose=False)
    for words, labels in sentences:
        trainer.append(extract_features(words), labels)
    return trainer


def time_epoch(train_path, epochs):
    """An epoch is an iteration of L-BFGS, which makes one update."""
    trainer = build_trainer(read_words_and_labels(train_path), epochs)
    start_time = time.process_time()
    trainer.train("")  # an empty path saves no model
    return (time.process_time() - start_time) / epochs


def train_model(train_path, dev_path, model_path, epochs=60):
    build_trainer(read_words_and_labels(train_path), epochs).train(str(model_path))
    return load_model(model_path)


def load_model(model_path):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model_path))
    return tagger


def tag_file(model, input_path, output_path):
    def predict_labels(sentences):
        return [model.tag(extract_features(words)) for words in sentences]

    relabel_file(input_path, output_path, predict_labels)
