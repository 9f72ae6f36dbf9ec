import random

import numpy as np
import pytest
import torch

from harness.models.architectures.hier_bilstm import HierBiLSTM
from harness.models.batch import Batch
from harness.models.layers import attention
from harness.models.layers.attention import apply_attention_weights, compute_attention_scores
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.convolution import Convolution
from harness.models.layers.dropout import Dropout
from harness.models.ragged import Ragged
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary


def test_ragged_rejects_out_of_range_rows_and_negative_values():
    sequences = Ragged.from_sequences([[0], [-1]])
    for row in 2, -1:
        with pytest.raises(IndexError):
            sequences.select_sequences(np.array([row]))
    with pytest.raises(IndexError):
        sequences.factorize_values()


@pytest.mark.parametrize("seed", range(20))
def test_bilstm_matches_torch_on_each_random_sequence(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    sequences = [rng.choices(range(3), k=rng.randint(1, 5)) for _ in range(rng.randint(1, 9))]
    layer, table = BiLSTM(4, rng.randint(1, 40)), torch.randn(3, 4)
    ragged = Ragged.from_sequences(sequences)
    expected = [layer.lstm(table[sequence]) for sequence in sequences]
    torch.testing.assert_close(layer(table, ragged), torch.cat([states for states, _ in expected]))
    torch.testing.assert_close(
        layer.compute_final_states(table, ragged),
        torch.stack([final_states.flatten() for _, (final_states, _) in expected]),
    )


def test_bilstm_raises_on_a_third_derivative(english):
    vocabulary = Vocabulary(
        {task: english.get_examples("train", task) for task in ("upos", "deprel")}
    )
    torch.manual_seed(0)
    network = HierBiLSTM(vocabulary, Settings(), word_size=64).eval()
    loss = network.scores(Batch.from_sentences([("a", "dog")], vocabulary), "upos").sum()
    (gradient,) = torch.autograd.grad(loss, network.characters.weight, create_graph=True)
    with pytest.raises(NotImplementedError, match="three times"):
        torch.autograd.grad(gradient.sum(), network.characters.weight, create_graph=True)


@pytest.mark.parametrize("sequences", [[[0, 3]], [[-1]], [[0], []]])
def test_bilstm_rejects_out_of_range_indices_and_empty_sequences(sequences):
    with pytest.raises((IndexError, ValueError), match="sequences"):
        BiLSTM(4, 2)(torch.randn(3, 4), Ragged.from_sequences(sequences))


def test_convolution_pads_a_short_sequence_with_its_last_value():
    torch.manual_seed(0)
    layer, table = Convolution(2, {4: 3}), torch.randn(3, 2)
    pooled = layer(table, Ragged.from_sequences([[0], [1, 2]]))
    windows = table[torch.tensor([[0, 0, 0, 0], [1, 2, 2, 2]])]
    torch.testing.assert_close(pooled, layer.filters[0](windows.flatten(1)))


def test_dropout_samples_elements_independently_and_preserves_the_mean():
    torch.manual_seed(0)
    masks = torch.stack([Dropout(0.3)(torch.ones(50, 2)).flatten() for _ in range(4000)])
    assert masks.unique().tolist() == pytest.approx([0, 1 / 0.7])
    torch.testing.assert_close(masks.mean(dim=0), torch.ones(100), atol=0.05, rtol=0)
    torch.testing.assert_close(masks.T.corrcoef(), torch.eye(100), atol=0.08, rtol=0)


def test_attention_matches_torch():
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 10), torch.randn(4, 10), torch.randn(4, 10)
    expected_heads = [
        torch.nn.functional.scaled_dot_product_attention(*head)
        for head in zip(*(m.chunk(5, dim=1) for m in (queries, keys, values)), strict=True)
    ]
    weights = compute_attention_scores(queries, keys, head_count=5).softmax(dim=2)
    actual = apply_attention_weights(weights, values)
    torch.testing.assert_close(actual, torch.cat(expected_heads, dim=1))


def test_chunked_attention_saves_no_weight_matrix_and_has_the_same_derivatives(monkeypatch):
    torch.manual_seed(0)
    layer = attention.SelfAttention(4, 8, head_count=2).double()
    table = torch.randn(3, 4).double().requires_grad_()

    def compute_derivatives():
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
            loss = layer(table, Ragged.from_sequences([[0, 1, 2] * 20]))[:, 0].square().sum()
        (first,) = torch.autograd.grad(loss, table, create_graph=True)
        (second,) = torch.autograd.grad(first.square().sum(), table)
        return (loss, first, second), max(tensor.numel() for tensor in saved)

    expected, max_saved_size = compute_derivatives()
    assert max_saved_size == 2 * 60 * 60
    monkeypatch.setattr(attention, "QUERY_CHUNK_SIZE", 7)
    actual, max_saved_size = compute_derivatives()
    assert max_saved_size < 60 * 60
    torch.testing.assert_close(actual, expected)
