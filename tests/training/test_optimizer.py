import pytest
import torch
from torch.nn import Embedding

from harness.training.optimizer import Optimizer, clip_gradients


@pytest.mark.parametrize(("algorithm", "momentum"), [("adam", 0.5), ("sgd", 0.0), ("sgd", 0.9)])
def test_optimizer_matches_torch_when_a_parameter_skips_steps(algorithm, momentum):
    torch.manual_seed(0)
    actual = [torch.randn(5, 3, requires_grad=True) for _ in range(2)]
    expected = [parameter.detach().clone().requires_grad_() for parameter in actual]
    optimizer = Optimizer(actual, algorithm, momentum)
    reference = (
        torch.optim.Adam(expected, 0.1, (momentum, 0.999))
        if algorithm == "adam"
        else torch.optim.SGD(expected, 0.1, momentum)
    )
    for step in range(6):
        reference.zero_grad()
        for parameters in actual, expected:
            sum(parameter.sin().sum() for parameter in parameters[: 1 + step % 2]).backward()
        optimizer.step(0.1)
        reference.step()
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("algorithm", ["adam", "sgd"])
def test_optimizer_updates_a_strided_parameter_like_a_contiguous_one(algorithm):
    strided = torch.nn.Parameter(torch.linspace(-1, 1, 12).view(3, 4)[:, :2])
    contiguous = torch.nn.Parameter(strided.detach().contiguous())
    for parameter in strided, contiguous:
        parameter.square().sum().backward()
        Optimizer([parameter], algorithm, momentum=0.5).step(0.1)
    torch.testing.assert_close(strided, contiguous)


def test_adam_matches_sparse_adam_on_clipped_sparse_gradients():
    torch.manual_seed(0)
    initial = torch.randn(6, 2)
    actual, expected = (
        Embedding.from_pretrained(initial.clone(), freeze=False, sparse=True) for _ in range(2)
    )
    optimizer = Optimizer(actual.parameters(), "adam", momentum=0.5)
    reference = torch.optim.SparseAdam(expected.parameters(), 0.1, (0.5, 0.999))
    for indices in torch.randint(6, (9, 3)):
        reference.zero_grad()
        for embedding in actual, expected:
            embedding(indices).square().sum().backward()
        clip_gradients(actual.parameters(), 0.5)
        expected.weight.grad *= 0.5 / expected.weight.grad.to_dense().norm()
        optimizer.step(0.1)
        reference.step()
    torch.testing.assert_close(actual.weight, expected.weight)


def test_sgd_applies_a_sparse_gradient():
    embedding = Embedding.from_pretrained(torch.zeros(2, 2), freeze=False, sparse=True)
    embedding(torch.tensor(1)).sum().backward()
    Optimizer(embedding.parameters(), "sgd", momentum=0.9).step(0.5)
    assert embedding.weight.tolist() == [[0, 0], [-0.5, -0.5]]
