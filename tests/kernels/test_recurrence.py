"""The LSTM kernels, and the trie that they traverse."""

import numpy as np
import pytest
import torch

from harness.kernels.compiling import compile_kernel
from harness.kernels.recurrence import compute_tanh
from harness.kernels.trie import MAX_BLOCK_SIZE, Trie
from harness.models.layers.trie_lstm import TrieLSTM
from harness.models.ragged import Ragged


def build_trie(sequences):
    ragged = Ragged.from_sequences(sequences)
    return Trie.from_prefixes(ragged.values, ragged.offsets)


def test_trie_shares_the_nodes_of_a_common_prefix():
    trie = build_trie([[5, 6, 7, 9], [5, 6, 8, 9]])
    assert trie.position_to_node.tolist() == [1, 2, 3, 5, 1, 2, 4, 6]


def test_trie_splits_a_wide_level_into_blocks():
    trie = build_trie([[i, 0] for i in range(MAX_BLOCK_SIZE + 2)])
    assert trie.block_offsets.tolist() == [0, 1, 1 + MAX_BLOCK_SIZE, 3 + MAX_BLOCK_SIZE]


def test_tanh_approximation_has_float32_precision():
    map_tanh = compile_kernel(lambda values: [compute_tanh(value) for value in values])
    x = np.r_[np.linspace(-12, 12, 4001), 1e30, -1e30]
    np.testing.assert_allclose(map_tanh(x), np.tanh(x), atol=5e-7)


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
def test_trie_lstm_derivatives_match_finite_differences(check):
    torch.manual_seed(0)
    trie = build_trie([[0, 1, 2], [0, 1, 1, 0], [2], [0, 1]])
    shapes = [(3, 2), (20, 2), (20, 5), (20,)]
    inputs = [torch.randn(shape).double().requires_grad_() for shape in shapes]
    assert check(lambda *args: TrieLSTM.apply(*args, trie, trie.position_to_node, True)[0], inputs)
