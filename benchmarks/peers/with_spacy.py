"""spaCy's tagger, as `spacy init config --optimize efficiency` sets it up.

That configuration stops after 1,600 updates without progress, which for a small corpus is most of
the time. Here it stops after a few epochs without progress.
"""

import random
import time

import spacy
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc
from spacy.training import Example

from benchmarks.peers import treebank

EARLY_STOPPING_EPOCHS = 3
TAGGING_BATCH_SIZE = 256


def read_examples(nlp, path):
    return [
        Example(Doc(nlp.vocab, words), Doc(nlp.vocab, words, tags=tags))
        for words, tags in treebank.read_words_and_labels(path)
    ]


def build_pipeline(train_path, component="tagger", read_examples=read_examples):
    from spacy.cli.init_config import init_config  # slow, and tagging does not need it

    spacy.util.fix_random_seed(1)
    config = init_config(lang="xx", pipeline=[component], optimize="efficiency", silent=True)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    training = spacy.registry.resolve(
        nlp.config.interpolate()["training"], schema=ConfigSchemaTraining
    )
    data = read_examples(nlp, train_path)
    nlp.initialize(lambda: data)

    def train_epoch(batcher=training["batcher"]):
        random.shuffle(data)
        for batch in batcher(data):
            nlp.update(batch, drop=training["dropout"], sgd=training["optimizer"])
            training["optimizer"].step_schedules()

    return nlp, train_epoch


def time_epoch(train_path, epochs):
    _, train_epoch = build_pipeline(train_path)
    start_time = time.process_time()
    for _ in range(epochs):
        train_epoch(lambda data: spacy.util.minibatch(data, 32))
    return (time.process_time() - start_time) / epochs


def train_model(train_path, dev_path, model_path, epochs=20):
    nlp, train_epoch = build_pipeline(train_path)
    return fit_model(nlp, train_epoch, read_examples(nlp, dev_path), "tag_acc", model_path, epochs)


def fit_model(nlp, train_epoch, dev_examples, score_name, model_path, epochs):
    scores = []
    for _ in range(epochs):
        train_epoch()
        scores.append(nlp.evaluate(dev_examples, batch_size=TAGGING_BATCH_SIZE)[score_name])
        if scores[-1] == max(scores):
            best_weights = nlp.to_bytes(exclude=["vocab", "tokenizer"])
        elif max(scores[-EARLY_STOPPING_EPOCHS:]) < max(scores):
            break
    nlp.from_bytes(best_weights, exclude=["vocab", "tokenizer"]).to_disk(model_path)
    return nlp


load_model = spacy.load


def tag_file(nlp, input_path, output_path):
    def predict_labels(text):
        docs = nlp.pipe((Doc(nlp.vocab, words) for words in text), batch_size=TAGGING_BATCH_SIZE)
        return [[token.tag_ for token in doc] for doc in docs]

    treebank.relabel_file(input_path, output_path, predict_labels)
