"""The steps of `feature-crf` that bypass torch."""

import pytest
import torch

from harness.corpora.sentences import Example
from harness.models.architectures import feature_crf
from harness.training import linear_steps
from tests.support.models import build_trainer


def test_linear_steps_match_autograd_and_the_optimizers(english, monkeypatch):
    monkeypatch.setattr(feature_crf, "PSEUDO_COUNT", 0)  # the two draw dropout in different orders
    monkeypatch.setattr(linear_steps, "CHUNK_BATCH_COUNT", 3)
    data = {task: english.get_examples("train", task)[:14] for task in ("deprel", "upos")}
    data["ner"] = [Example.of(("Ada", "King", "wrote", "it"), ["B-PER", "I-PER", "O", "_"])]
    # A gradient norm that is never reached selects autograd.
    trainers = [
        build_trainer("feature-crf", data, epochs=2, batch_size=2, max_gradient_norm=norm)
        for norm in (None, 1e9)
    ]
    actual, expected = (trainer.fit(dev=[]) for trainer in trainers)
    assert [len(trainer._linear_steps) for trainer in trainers] == [3, 0]
    assert actual.history.losses == pytest.approx(expected.history.losses, rel=1e-4)
    torch.testing.assert_close(
        actual.network.state_dict(), expected.network.state_dict(), rtol=1e-3, atol=1e-3
    )
