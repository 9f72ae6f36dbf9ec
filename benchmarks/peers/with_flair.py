"""Flair's `SequenceTagger` on the two embeddings that need no download: words and characters.

Its defaults are for pretrained embeddings. These smaller sizes, with Adam and no CRF, were faster
and at least as accurate on dev data.
"""

import time

import flair
import torch
from flair.data import Corpus, Dictionary, Sentence
from flair.embeddings import CharacterEmbeddings, OneHotEmbeddings, StackedEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer
from flair.trainers.plugins import TrainerPlugin

from benchmarks.peers import treebank

TAGGING_BATCH_SIZE = 128


class EpochTimer(TrainerPlugin):
    seconds = 0

    @TrainerPlugin.hook
    def before_training_epoch(self, **_):
        self.seconds -= time.process_time()

    @TrainerPlugin.hook
    def after_training_epoch(self, **_):
        self.seconds += time.process_time()


def read_sentences(path):
    for words, tags in treebank.read_words_and_labels(path):
        sentence = Sentence(words)
        for token, label in zip(sentence, tags, strict=True):
            token.add_label("upos", label)
        yield sentence


def fit_model(train_path, dev_path, model_path, batch_size=None, **options):
    flair.set_seed(1)
    data = list(read_sentences(train_path))
    corpus = Corpus(data, dev_path and list(read_sentences(dev_path)), sample_missing_splits=False)
    characters = Dictionary()  # the default one is a download
    for character in sorted({c for sentence in data for token in sentence for c in token.text}):
        characters.add_item(character)
    embeddings = StackedEmbeddings(
        [
            OneHotEmbeddings.from_corpus(corpus, min_freq=2, embedding_length=64),
            CharacterEmbeddings(characters, 50, 50),
        ],
        overwrite_names=False,  # otherwise a saved model concatenates them in reverse order
    )
    labels = corpus.make_label_dictionary("upos", add_unk=True)
    tagger = SequenceTagger(embeddings, labels, "upos", hidden_size=100, use_crf=False)
    ModelTrainer(tagger, corpus).train(
        model_path,
        optimizer=torch.optim.Adam,
        learning_rate=0.01,
        mini_batch_size=batch_size or (8 if len(data) < 500 else 32),  # more updates if small
        embeddings_storage_mode="none",  # otherwise dev reuses the first epoch's embeddings
        save_final_model=False,
        **options,
    )


def time_epoch(train_path, epochs):
    timer, log_directory = EpochTimer(), train_path.with_suffix(".flair")
    fit_model(train_path, None, log_directory, batch_size=32, max_epochs=epochs, plugins=[timer])
    return timer.seconds / epochs


def train_model(train_path, dev_path, model_path, epochs=10):
    fit_model(train_path, dev_path, model_path, max_epochs=epochs)
    return load_model(model_path)


def load_model(model_path):
    return SequenceTagger.load(model_path / "best-model.pt")


def tag_file(tagger, input_path, output_path):
    def predict_labels(text):
        batch = list(map(Sentence, text))
        tagger.predict(batch, mini_batch_size=TAGGING_BATCH_SIZE)
        return [[token.get_label("upos").value for token in sentence] for sentence in batch]

    treebank.relabel_file(input_path, output_path, predict_labels)
