"""Word features, their tables and their optimizer."""

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from harness.models.batch import Batch
from harness.models.layers.feature_table import FeatureTable
from harness.models.vocabulary import Vocabulary
from harness.models.word_features import CONTEXT_WINDOWS, WordFeatures, compute_shape
from harness.training.row_adagrad import INITIAL_ACCUMULATOR, RowAdagrad
from tests.support.models import EDGE_CASE_SENTENCES, parametrize_device


def list_features(words, index):
    """Return the features of `words[index]` as (template, value), with None beyond the sentence."""
    padded = [None, None, *words, None, None][index : index + 5]
    lowercase = [word and word.lower() for word in padded]
    shapes = [word and compute_shape(word) for word in padded[1:4]]
    prefixes = [lowercase[2][:length] for length in range(1, 6)]
    suffixes = [lowercase[2][-length:] for length in range(1, 6)]
    return list(enumerate([*lowercase, *shapes, words[index], *prefixes, *suffixes]))


def test_ids_are_equal_exactly_for_equal_features(english):
    examples = english.get_examples("train", "upos")
    vocabulary = Vocabulary({"upos": examples[:20]})
    features = WordFeatures(vocabulary, CONTEXT_WINDOWS)
    sentences = [*(example.words for example in examples[:40]), *EDGE_CASE_SENTENCES]
    ids = features.encode_words(Batch.from_sentences(sentences, vocabulary)).ravel().tolist()

    known = {f for word in vocabulary.words for i in range(5) for f in list_features([word] * 5, i)}
    expected = [
        feature if feature in known else (feature[0], "unknown")
        for words in sentences
        for index in range(len(words))
        for feature in list_features(words, index)
    ]
    assert len(set(ids)) == len(set(expected)) == len(set(zip(ids, expected, strict=True)))
    assert 0 <= min(ids) <= max(ids) < len(features)


@pytest.mark.parametrize(
    ("form", "shape"),
    [("Covid-19", "Xx-0"), ("NATO", "X"), ("Ọ̀yọ́", "Xx"), ("አዲስ", "x"), ("१२.५", "0.0")],
)
def test_shape_has_one_class_per_run_of_characters(form, shape):
    assert compute_shape(form) == shape


def test_feature_dropout_rate_depends_on_the_feature_count():
    examples = [Example.of(("once", "thrice", "thrice", "thrice"), "XXXX")]
    vocabulary = Vocabulary({"upos": examples})
    features = WordFeatures(vocabulary, CONTEXT_WINDOWS)
    ids = features.encode_forms(Batch.from_sentences([("once", "thrice")], vocabulary))
    np.random.seed(0)
    dropped = features.drop_features(np.tile(ids, (2000, 1)), rate=0.2, pseudo_count=1)
    keep_rates = (dropped != features.unknown_ids).reshape(2000, *ids.shape).mean(axis=0)
    assert keep_rates[:, 2] == pytest.approx([0.8 * 1 / 2, 0.8 * 3 / 4], abs=0.04)  # the word
    assert keep_rates[:, -5] == pytest.approx([0.8 * 4 / 5] * 2, abs=0.04)  # the suffix -e


@parametrize_device
@pytest.mark.parametrize("size", [1, 19])
def test_feature_table_trains_like_dense_row_wise_adagrad(device, size):
    generator = np.random.default_rng(0)
    table = FeatureTable(30, size, rate_multiplier=1).to(device)
    optimizer, expected = RowAdagrad(table.weight), torch.zeros(30, size, requires_grad=True)
    accumulators = INITIAL_ACCUMULATOR
    for _ in range(4):
        ids = generator.integers(30, size=(6, 4))
        targets = torch.from_numpy(generator.normal(size=(6, size)))
        (table(ids).cpu() - targets).square().sum().backward()
        optimizer.step(0.3)
        loss = (expected[ids].sum(dim=1) - targets).square().sum()
        (gradient,) = torch.autograd.grad(loss, expected)
        accumulators = accumulators + gradient.square().sum(dim=1, keepdim=True)
        expected = expected - 0.3 * gradient / accumulators.sqrt()
    torch.testing.assert_close(table.weight.cpu(), expected)
