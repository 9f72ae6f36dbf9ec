import itertools
import random

import numpy as np
import pytest
import torch
from seqeval.metrics import f1_score

from harness.corpora.sentences import Example
from harness.evaluation.span_schemes import SPAN_SCHEMES
from harness.kernels.crf import decode_viterbi
from harness.models.constraints import Constraints
from harness.models.serialization import load_predictor
from harness.models.sparse_viterbi import SparseViterbi
from tests.support.models import build_trainer, write_tagger
from tests.support.spans import list_labels, list_legal_sequences

WORDS = "a", "b", "c"


def build_span_trainer(model, scheme_name):
    sequences = sorted(list_legal_sequences(scheme_name, len(WORDS)))
    return build_trainer(model, {"chunk": [Example.of(WORDS, s) for s in sequences]}), sequences


@pytest.mark.parametrize("scheme_name", ["IOB1", "IOB2", "IOBES", "BILOU"])
@pytest.mark.parametrize("model", ["hier-bilstm", "ncrf"])
def test_decoding_returns_the_most_probable_legal_sequence(model, scheme_name):
    trainer, sequences = build_span_trainer(model, scheme_name)
    network, labels = trainer.tagger.network, trainer.tagger.vocabulary.labels["chunk"]
    batch = trainer.tagger.encode_sentences([WORDS])
    targets = [
        trainer.targets["chunk"].select_sequences(np.array([i])) for i in range(len(sequences))
    ]
    generator = torch.Generator().manual_seed(1)
    for scores in torch.randn(5, len(WORDS), len(labels), generator=generator):
        losses = [network.summed_loss(scores, "chunk", gold).item() for gold in targets]
        decoded = network.decode_scores(scores, batch, "chunk")
        assert tuple(labels[i] for i in decoded) == sequences[np.argmin(losses)]


@pytest.mark.parametrize("scheme", SPAN_SCHEMES, ids=lambda scheme: scheme.name)
def test_sparse_decoder_equals_the_dense_kernel(scheme):
    labels = [*list_labels(scheme.prefixes + "U"), "I"]  # most schemes have no U
    transitions = Constraints(scheme, labels).transitions
    padded = [*labels, "O"]
    expected = [[scheme.allows_transition(a, b) for b in padded] for a in padded]
    assert (transitions == 0).tolist() == expected

    emissions = np.random.default_rng(1).normal(size=(60, len(labels)))
    offsets = np.array([0, 1, 3, 10, 60])
    actual = SparseViterbi(transitions == 0).decode_labels(emissions, offsets)
    assert actual.tolist() == decode_viterbi(emissions, transitions, offsets).tolist()


def test_illegal_labels_of_an_overridden_decode_are_repaired():
    tagger = build_span_trainer("hier-bilstm", "IOB2")[0].tagger
    label_ids = list(map(tagger.vocabulary.labels["chunk"].index, ["I-X", "I-X", "O"]))

    class Overriding(type(tagger.network)):
        def decode(self, batch, task):
            return label_ids

    tagger.network.__class__ = Overriding
    assert tagger.tag([WORDS]) == [["B-X", "I-X", "O"]]


def test_saved_tagger_keeps_its_span_scheme(tmp_path):
    trainer, sequences = build_span_trainer("hier-bilstm", "IOBES")
    write_tagger(trainer.tagger, tmp_path)
    sentences = list(itertools.product("abcd", repeat=3))
    assert set(map(tuple, load_predictor(tmp_path).tag(sentences))) <= set(sequences)


@pytest.mark.parametrize("model", ["hier-bilstm", "ncrf"])
def test_only_applicable_edit_scripts_are_chosen(model):
    example = Example.of(["dogs", "walked", "went"], ["dog", "walk", "go"])
    tagger = build_trainer(model, {"lemma": [example]}).tagger
    words, batch = ["cats", "jumped", "x"], tagger.encode_sentences([("cats", "jumped", "x")])
    # Every script outranks the copy, but each word fits at most one.
    scores = torch.tensor([[-9.0 * ("keep" in c) for c in tagger.vocabulary.labels["lemma"]]] * 3)
    label_ids = tagger.network.decode_scores(scores, batch, "lemma")
    assert tagger.vocabulary.decode_labels("lemma", words, label_ids) == ["cat", "jump", "x"]
    assert tagger.confidences([words])[0][2] == pytest.approx(1)


@pytest.mark.parametrize("scheme_name", ["IOB1", "IOB2", "IOE1", "IOE2", "IOBES"])
def test_majority_keeps_the_spans_of_its_labels_in_a_legal_sequence(scheme_name):
    sequences = sorted(list_legal_sequences(scheme_name, 4))
    # Each word is its own label, so any sentence of them is what the lookup gives.
    trainer = build_trainer("majority", {"ner": [Example.of(s, s) for s in sequences]})
    rng, labels = random.Random(1), trainer.tagger.vocabulary.labels["ner"]
    sentences = [rng.choices(labels, k=4) for _ in range(200)]
    predicted = trainer.tagger.tag(sentences)
    assert set(map(tuple, predicted)) <= set(sequences)
    assert f1_score(sentences, predicted) == 1
