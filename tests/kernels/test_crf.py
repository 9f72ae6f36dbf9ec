import itertools
import random

import pytest
import torch
import torchcrf
from torch.nn.utils.rnn import pad_sequence

from harness.models.layers.crf import CRF, CRFLoss
from harness.models.ragged import Ragged
from harness.models.vocabulary import IGNORED


def build_random_crf(label_count, scale=1):
    crf = CRF(label_count).double()
    for weight in crf.parameters():
        torch.nn.init.normal_(weight, std=scale)
    return crf


def score_all_paths(crf, emissions):
    """Evaluate equation 5.5 for every path through the sentence with these `emissions`."""
    return {
        path: crf.start_transitions[path[0]]
        + sum(emissions[word, label] for word, label in enumerate(path))
        + sum(crf.transitions[pair] for pair in itertools.pairwise(path))
        + crf.end_transitions[path[-1]]
        for path in itertools.product(range(crf.num_tags), repeat=len(emissions))
    }


@pytest.mark.parametrize("seed", range(12))
def test_crf_loss_gradients_and_decoding_match_brute_force(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    label_count, scale = rng.randint(1, 3), rng.choice([1, 30])
    sentences = [rng.choices([*range(label_count), IGNORED], k=rng.randint(1, 4)) for _ in range(3)]
    crf, gold = build_random_crf(label_count, scale), Ragged.from_sequences(sentences)
    emissions = (scale * torch.randn(len(gold.values), label_count)).double().requires_grad_()

    expected_loss, expected_labels = 0, []
    for gold_labels, rows in zip(sentences, emissions.split(gold.lengths.tolist()), strict=True):
        scores = score_all_paths(crf, rows)
        gold_scores = [
            score
            for path, score in scores.items()
            if all(a in (b, IGNORED) for a, b in zip(gold_labels, path, strict=True))
        ]
        log_z = torch.stack([*scores.values()]).logsumexp(0)
        expected_loss += log_z - torch.stack(gold_scores).logsumexp(0)
        expected_labels += max(scores, key=scores.get)

    loss, inputs = crf.compute_loss(emissions, gold), [emissions, *crf.parameters()]
    assert loss >= 0
    torch.testing.assert_close(loss, expected_loss)
    torch.testing.assert_close(
        torch.autograd.grad(loss, inputs),
        torch.autograd.grad(expected_loss, inputs, materialize_grads=True),
    )
    assert crf.decode_labels(emissions, gold.offsets).tolist() == expected_labels


def test_crf_matches_pytorch_crf_on_long_sentences_and_large_scores():
    torch.manual_seed(0)
    crf, lengths = build_random_crf(17, scale=5), [500, 1, 20]
    emissions, labels = 1000 * torch.randn(521, 17).double(), torch.randint(17, (521,))
    gold = Ragged.from_sequences([sentence.tolist() for sentence in labels.split(lengths)])
    padded_emissions, padded_labels, mask = (
        pad_sequence(tensor.split(lengths)) for tensor in (emissions, labels, labels >= 0)
    )
    expected_loss = -torchcrf.CRF.forward(crf, padded_emissions, padded_labels, mask)
    torch.testing.assert_close(crf.compute_loss(emissions, gold), expected_loss)
    expected_labels = itertools.chain(*torchcrf.CRF.decode(crf, padded_emissions, mask))
    assert crf.decode_labels(emissions, gold.offsets).tolist() == list(expected_labels)


def test_crf_second_derivative_matches_finite_differences_and_a_third_raises():
    torch.manual_seed(0)
    gold = Ragged.from_sequences([[0, IGNORED, 2, 1], [1]])
    inputs = [torch.randn(shape).double().requires_grad_() for shape in [(5, 3), (4, 4)]]
    assert torch.autograd.gradgradcheck(lambda *args: CRFLoss.apply(*args, gold), inputs)
    gradient, _ = torch.autograd.grad(CRFLoss.apply(*inputs, gold), inputs, create_graph=True)
    with pytest.raises(NotImplementedError, match="three times"):
        torch.autograd.grad(gradient[0, 0], inputs, create_graph=True)
