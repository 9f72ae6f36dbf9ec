"""The tree decoder, against the enumeration of all trees."""

import itertools

import numpy as np
import pytest

from harness.kernels.spanning_tree import find_spanning_trees
from tests.support.trees import is_tree


def enumerate_trees(length):
    """Return the head indices of every tree with one root, [trees, length]."""
    candidates = itertools.product(range(length), repeat=length)
    return np.array([heads for heads in candidates if is_tree(convert_to_head_numbers(heads))])


def convert_to_head_numbers(heads):
    return [0 if head == index else head + 1 for index, head in enumerate(heads)]


@pytest.mark.parametrize("length", range(1, 7))
@pytest.mark.parametrize("score_range", [3, 1000], ids=["ties", "distinct"])
def test_tree_has_the_maximum_score(length, score_range):
    generator, words = np.random.default_rng(length), np.arange(length)
    scores = generator.integers(score_range, size=(200, 8, 8)).astype(np.float32)
    scores[::2, words, words] += score_range  # every word's best head is the root
    trees = enumerate_trees(length)
    assert len(trees) == length ** (length - 1)  # Cayley's formula

    for matrix, heads in zip(
        scores, find_spanning_trees(scores, np.full(200, length)), strict=True
    ):
        assert is_tree(convert_to_head_numbers(heads[:length]))
        assert matrix[words, heads[:length]].sum() == matrix[words, trees].sum(axis=1).max()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_scores_give_a_tree(value):
    generator = np.random.default_rng(1)
    scores, lengths = generator.random((40, 40, 40), np.float32), np.arange(1, 41)
    scores[generator.random(scores.shape) < np.linspace(1, 0, 40)[:, None, None]] = value
    for heads, length in zip(find_spanning_trees(scores, lengths), lengths, strict=True):
        assert is_tree(convert_to_head_numbers(heads[:length]))
