"""Each operation of each backend against plain PyTorch in float64, segment by segment."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from harness.kernels.dropout import fill_mask
from harness.models.ragged import Ragged
from harness.models.stacking.backend import LSTMWeights
from harness.models.stacking.segments import Segments, StackedRagged, compute_offsets
from harness.models.vocabulary import IGNORED
from tests.support.stacks import BACKEND_FACTORIES, parametrize_backend

pytestmark = parametrize_backend

OWNERS = np.array([3, 1, 0])  # of the segments; owner 1 has an empty one, and owner 2 has none


@pytest.fixture
def backend(backend_name):
    torch.manual_seed(0)
    return BACKEND_FACTORIES[backend_name]()


def to_leaf(backend, tensors):
    return torch.cat(list(tensors)).detach().to(backend.device, torch.float32).requires_grad_()


def concatenate_gradients(tensors):
    return torch.cat([torch.zeros_like(t) if t.grad is None else t.grad for t in tensors])


def assert_close(actual, expected):
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=1e-4, atol=2e-5)


def assert_same_backward(actual, expected, leaves, sources):
    """Compare the outputs, and the gradient of each leaf with those of its `sources`."""
    assert_close(actual, expected)
    direction = torch.randn_like(expected)
    expected.backward(direction)
    actual.backward(direction.to(actual))
    for leaf, tensors in zip(leaves, sources, strict=True):
        assert_close(leaf.grad, concatenate_gradients(tensors))


def test_projection_equals_linear_layers_of_different_sizes(backend):
    layers = [nn.Linear(140, size).double() for size in (135, 4, 9, 3)]
    offsets = compute_offsets([2, 0, 131])
    inputs = torch.randn(offsets[-1], 140, dtype=torch.double, requires_grad=True)
    outputs = [layers[o](inputs[a:b]) for o, (a, b) in zip(OWNERS, pairwise(offsets), strict=True)]
    padded = [nn.functional.pad(y, (0, 144 - y.shape[1]), value=-torch.inf) for y in outputs]
    sources = [inputs], [layer.weight for layer in layers], [layer.bias for layer in layers]
    leaves = [to_leaf(backend, tensors) for tensors in sources]
    weight_offsets = compute_offsets(layer.out_features for layer in layers)
    actual = backend.project_rows(*leaves, weight_offsets, Segments(offsets, OWNERS))
    assert_same_backward(actual, torch.cat(padded), leaves, sources)


@pytest.mark.parametrize("is_final_only", [False, True])
def test_bilstm_equals_torch_lstms(backend, is_final_only):
    lstms = [nn.LSTM(12, 20, bidirectional=True).double() for _ in range(4)]
    generator = np.random.default_rng(0)
    table_offsets, sequence_counts = compute_offsets([5, 0, 9]), [2, 0, 35]
    table = torch.randn(table_offsets[-1], 12, dtype=torch.double, requires_grad=True)
    rows, expected = [], []
    for index, owner in enumerate(OWNERS):
        for length in generator.integers(1, 5, sequence_counts[index]):
            rows.append(generator.integers(*table_offsets[index : index + 2], length))
            states, (final_states, _) = lstms[owner](table[rows[-1]])
            expected.append(final_states.view(1, -1) if is_final_only else states)
    by_kind = zip(*(weights for lstm in lstms for weights in lstm.all_weights), strict=True)
    sources = [[table], *by_kind]
    leaves = [to_leaf(backend, tensors) for tensors in sources]
    segments = Segments(compute_offsets(sequence_counts), OWNERS), Segments(table_offsets, OWNERS)
    arguments = (
        leaves[0],
        LSTMWeights(*leaves[1:]),
        StackedRagged(*Ragged.from_sequences(rows), *segments),
    )
    with torch.no_grad():
        assert_close(backend.run_bilstm(*arguments, is_final_only), torch.cat(expected))
    actual = backend.run_bilstm(*arguments, is_final_only)
    assert_same_backward(actual, torch.cat(expected), leaves, sources)


def test_gathered_rows_sum_their_gradients(backend):
    table = torch.randn(5, 70, dtype=torch.double, requires_grad=True)
    leaf, indices = to_leaf(backend, [table]), np.array([4, 0, 4, 4, 2])
    assert_same_backward(backend.gather_rows(leaf, indices), table[indices], [leaf], [[table]])


def test_cross_entropy_equals_torch(backend):
    offsets, label_counts = compute_offsets([67, 0, 3, 2]), np.array([5, 4, 70, 2])
    smoothings, generator = np.array([0.2, 0.1, 0.0, 0.3]), np.random.default_rng(0)
    scores = torch.randn(offsets[-1], 80, dtype=torch.double).mul(5).requires_grad_()
    targets = generator.integers(label_counts.repeat(np.diff(offsets)))
    targets[[1, 66, 70, 71]] = IGNORED
    expected = [
        nn.functional.cross_entropy(
            scores[start:end, :count],
            torch.from_numpy(targets[start:end]),
            reduction="sum",
            label_smoothing=smoothing,
        )
        for (start, end), count, smoothing in zip(
            pairwise(offsets), label_counts, smoothings, strict=True
        )
    ]
    leaf = to_leaf(backend, [scores])
    actual = backend.sum_cross_entropy(leaf, targets, offsets, label_counts, smoothings)
    assert_same_backward(actual, torch.stack(expected), [leaf], [[scores]])


def test_masks_equal_those_of_single_cells(backend):
    offsets, rates = compute_offsets([2100, 0, 9, 50]), np.array([0.2, 0.3, 0.0, 0.9])
    seeds, expected = np.array([2**62 + 5, 1, 2, 3]), np.empty(offsets[-1], np.float32)
    for (start, end), rate, seed in zip(pairwise(offsets), rates, seeds, strict=True):
        fill_mask(expected[start:end], rate, seed)
    np.testing.assert_array_equal(backend.draw_masks(offsets, rates, seeds).cpu(), expected)


def test_sums_of_squares(backend):
    values, ranges = torch.randn(30, 100), np.array([[700, 3000], [5, 5], [0, 3]])
    expected = [values.double().view(-1)[start:end].square().sum() for start, end in ranges]
    assert_close(backend.sum_squares(values.to(backend.device), ranges), torch.stack(expected))


@pytest.mark.parametrize("is_adam", [True, False])
def test_updates_equal_torch_optimizers(backend, is_adam):
    parameters = [torch.randn(size, dtype=torch.double) for size in (2100, 4, 0, 7)]
    offsets = compute_offsets(map(len, parameters))
    rates, momenta = np.array([0.1, 0.2, 0.3, 0.01]), np.array([0.5, 0.9, 0.5, 0.0])
    optimizers = [
        torch.optim.Adam([p], rate, (momentum, 0.999))
        if is_adam
        else torch.optim.SGD([p], rate, momentum)
        for p, rate, momentum in zip(parameters, rates, momenta, strict=True)
    ]
    weight = to_leaf(backend, parameters).detach()
    moments, step_counts = [torch.zeros_like(weight) for _ in range(2)], np.zeros(4)
    for owners in map(np.array, ([0, 2, 3], [3, 1, 0], [0, 1])):
        gradient = torch.randn(len(weight), dtype=torch.double)
        for owner in owners:
            parameters[owner].grad = 0.5 * gradient[offsets[owner] : offsets[owner + 1]]
            optimizers[owner].step()
        step_counts[owners] += 1
        counts = step_counts[owners]
        step_sizes = rates[owners] / (1 - momenta[owners] ** counts if is_adam else 1)
        columns = np.full(len(owners), 0.5), momenta[owners], step_sizes, np.sqrt(1 - 0.999**counts)
        ranges = np.stack([offsets[owners], offsets[owners + 1]], axis=1)
        coefficients = np.stack(columns, axis=1, dtype=np.float32)
        backend.update_weights(
            [weight, *moments, gradient.to(weight)], ranges, coefficients, is_adam
        )
    assert_close(weight, torch.cat(parameters))
