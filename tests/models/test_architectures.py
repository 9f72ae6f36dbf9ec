"""Properties that every built-in model must have."""

import numpy as np
import pytest
import torch

from benchmarks.plain.plain_batch import PlainBatch, encode_example
from benchmarks.plain.plain_networks import PLAIN_NETWORKS, build_plain_copy
from harness.corpora.sentences import Example, get_labels
from harness.evaluation.metrics import ACCURACY
from harness.jobs.job import PROCEDURE_VERSION
from harness.models.architectures.hier_bilstm import HierBiLSTM
from harness.models.batch import Batch
from harness.models.built_in import MODELS
from harness.models.initialization import create_checkpoint
from harness.models.layers import bilstm
from harness.models.layers.linear import use_mixed_precision
from harness.models.named_arrays import NamedArrays
from harness.models.settings import Settings
from harness.models.vocabulary import UNKNOWN, Vocabulary
from harness.models.word_vector_table import WordVectorTable
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.models import (
    EDGE_CASE_SENTENCES,
    build_trainer,
    build_word_vectors,
    needs_bfloat16,
    needs_gpu,
    parametrize_device,
    parametrize_model,
)

MODELS_WITH_WORD_EMBEDDING = [name for name, model in MODELS.items() if model.has_word_embedding]

# If these fail, results have changed. Increment the version of the model or of the training
# procedure, so that stored runs are not reused, and add the losses of the new versions.
GOLDEN_LOSSES = {
    ("hier-bilstm", 1, 2): [2.8993, 2.6199, 2.3936],
    ("residual-crf", 1, 2): [21.862, 15.761, 12.807],
    ("residual-crf-no-characters", 1, 2): [23.928, 20.092, 17.632],
    ("residual-crf-no-residual", 1, 2): [22.12, 16.248, 13.329],
    ("residual-crf-attention", 1, 2): [23.311, 18.014, 15.684],
    ("ncrf", 1, 2): [146.05, 139.78, 134.32],
    ("lan", 1, 2): [148.12, 142.24, 135.18],
    ("feature-crf", 1, 2): [139.77, 57.249, 34.89],
    ("hybrid-crf", 1, 2): [313.12, 240.73, 210.04],
}


def compute_scores(tagger, sentences):
    return tagger.network.eval().scores(tagger.encode_sentences(sentences), tagger.main_task)


@pytest.fixture
def examples(english):
    return english.get_examples("train", "upos")[:12]


@parametrize_model
def test_model_losses_match_the_golden_losses_of_its_version(english, model):
    data = {task: english.get_examples("train", task)[:12] for task in ("deprel", "upos")}
    # With its default settings, the loss of lan barely changes in 3 epochs.
    settings = {"optimiser": "adam", "learning_rate": 0.002} if model == "lan" else {}
    trainer = build_trainer(model, data, epochs=3, mixed_precision=False, **settings)
    losses = trainer.fit(dev=[]).history.losses
    assert losses == pytest.approx(
        GOLDEN_LOSSES[model, MODELS[model].version, PROCEDURE_VERSION], rel=1e-3
    )


@pytest.mark.parametrize("model", PLAIN_NETWORKS)
@pytest.mark.parametrize(
    "backend",
    [
        "trie",
        "packed",
        pytest.param("mixed", marks=needs_bfloat16),
        pytest.param("cuda", marks=needs_gpu),
    ],
)
def test_model_scores_and_gradients_match_plain_pytorch(english, model, backend, monkeypatch):
    train = english.get_examples("train", "upos")
    device = "cuda" if backend == "cuda" else "cpu"
    tagger = build_trainer(model, {"upos": train[:40]}, device).tagger
    network, weights = tagger.network.eval(), list(tagger.network.parameters())
    with torch.no_grad():  # large weights exercise the nonlinear range of the activations
        for weight in weights:
            weight *= 3
    plain = build_plain_copy(model, network, tagger.vocabulary).cpu().eval()
    if backend == "packed":
        monkeypatch.setattr(bilstm, "compute_trie_states", bilstm.compute_packed_states)
    for layer in network.modules():
        layer.training = isinstance(layer, torch.nn.LSTM)  # cuDNN has no backward otherwise
    edge_cases = [Example.of(words, ["NOUN"] * len(words)) for words in EDGE_CASE_SENTENCES]
    examples = [*train[:40], *edge_cases]

    batch = tagger.encode_sentences([example.words for example in examples])
    with use_mixed_precision(backend == "mixed"):
        loss = network(batch, "upos", tagger.vocabulary.encode_labels("upos", examples))
        gradients = [gradient.to_dense() for gradient in torch.autograd.grad(loss, weights)]
        actual = [network.scores(batch, "upos"), *plain.convert_layouts(gradients)]
    batch = PlainBatch(
        [encode_example(e, tagger.vocabulary, tagger.vector_table) for e in examples], torch.ones(1)
    )
    expected = [
        plain.compute_scores(batch),
        *torch.autograd.grad(plain(batch), [*plain.parameters()]),
    ]
    errors = [(a.cpu() - b).norm() / b.norm() for a, b in zip(actual, expected, strict=True)]
    max_error = torch.stack(errors).max()  # unlike Python's max, this propagates NaN
    assert 1e-3 < max_error < 0.1 if backend == "mixed" else max_error < 1e-3


@parametrize_model
@parametrize_device
def test_model_fits_its_training_data_deterministically(examples, model, device):
    settings = {"optimiser": "adam", "learning_rate": 0.003, "epochs": 25, "batch_size": 2}
    first_run, second_run = [], []
    for weights in first_run, second_run:
        trainer = build_trainer(model, {"upos": examples[:4]}, device, dropout=0.1, **settings)
        tagger = trainer.fit(dev=[])
        weights += tagger.network.parameters()
    assert all(map(torch.equal, first_run, second_run, strict=True))
    predicted = tagger.tag([example.words for example in examples[:4]])
    assert ACCURACY.compute_score(get_labels(examples[:4]), predicted) > 50


@parametrize_model
@parametrize_device
def test_model_scores_do_not_depend_on_the_batch(examples, model, device):
    tagger, short = build_trainer(model, {"upos": examples}, device).tagger, examples[0].words[:2]
    batched = compute_scores(tagger, [EDGE_CASE_SENTENCES[-1], short])[-2:]
    torch.testing.assert_close(compute_scores(tagger, [short]), batched, rtol=1e-4, atol=1e-5)
    assert tagger.tag([short]) == tagger.tag([EDGE_CASE_SENTENCES[-1], short])[1:]


@parametrize_model
def test_model_does_not_pad_to_the_longest_word_or_sentence(model):
    """Autograd saves no more elements for a batch than for its two parts separately."""
    long = [Example.of(("x" * 500,), "X"), Example.of(("a",) * 200, "X" * 200)]
    short = [Example.of((str(i), "a"), "XY") for i in range(50)]
    trainer = build_trainer(model, {"upos": long + short})

    def count_saved_elements(rows):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            trainer.compute_loss("upos", np.array(rows))
        return sum(sizes)

    separate_count = count_saved_elements([0, 1]) + count_saved_elements(range(2, 52))
    assert count_saved_elements(range(52)) <= separate_count


@parametrize_model
def test_model_trains_and_tags_on_a_single_character(model):
    tagger = build_trainer(model, {"upos": [Example.of(("a",), ["DET"])]}, epochs=2).fit(dev=[])
    assert tagger.tag([("a",), ("b",)]) == [["DET"], ["DET"]]


@parametrize_model
def test_model_marginalizes_over_a_missing_label(model):
    examples = [Example.of(("a", "b", "c"), labels) for labels in ("X_Y", "XXY", "XYY", "___")]
    trainer = build_trainer(model, {"upos": examples}, loss_reduction="sum", label_smoothing=0)
    trainer.tagger.network.eval()
    missing_loss, x_loss, y_loss, unlabeled_loss = (
        trainer.compute_loss("upos", np.array([row])) for row in range(4)
    )
    assert trainer.tagger.vocabulary.labels == {"upos": ["X", "Y"]}
    assert missing_loss > 0 == unlabeled_loss
    torch.testing.assert_close(-missing_loss, torch.logaddexp(-x_loss, -y_loss))


@parametrize_model
def test_model_loss_is_finite_with_an_unlabeled_batch(model):
    data = {"upos": [Example.of(("a", "b"), "XY"), Example.of(("c",), "_")]}
    tagger = build_trainer(model, data, epochs=2, batch_size=1).fit(dev=[])
    assert np.isfinite(tagger.history.losses).all()


@parametrize_model
def test_model_accepts_any_task_name(examples, model):
    data = {"training": examples[:2], "a.b": [Example.of(("a", "b"), "XY")], "keys": examples[2:4]}
    tagger = build_trainer(model, data, epochs=1).fit(dev=[])
    assert set(tagger.tag([("a", "b")])[0]) <= {label for e in examples[:2] for label in e.labels}


@parametrize_model
def test_warm_start_preserves_scores_and_extends_the_vocabulary(examples, model):
    vectors, sentences = build_word_vectors(examples), [example.words for example in examples]
    source = build_trainer(model, {"upos": examples}, vectors=vectors, epochs=1).fit(dev=[])
    checkpoint = create_checkpoint(source.model, source.vocabulary, source.network)
    new_data = {"upos": [Example.of(("!é", "A"), ["AAA", "NOUN"])]}  # these sort first
    trainer = build_trainer(model, new_data, vectors=vectors, initialization=checkpoint, epochs=1)
    target = trainer.tagger

    assert target.vocabulary.labels["upos"] == [*source.vocabulary.labels["upos"], "AAA"]
    assert "é" in target.vocabulary.characters and "!é" in target.vocabulary.words
    if model != "lan":  # in lan, every score depends on every label
        torch.testing.assert_close(
            compute_scores(target, sentences)[:, :-1], compute_scores(source, sentences)
        )
    original_arrays = {name: array.copy() for name, array in checkpoint.arrays.items()}
    trainer.fit(dev=[])
    np.testing.assert_equal(checkpoint.arrays, original_arrays)


@pytest.mark.parametrize("model", MODELS_WITH_WORD_EMBEDDING)
def test_word_vectors_initialize_and_extend_the_word_embedding(examples, model):
    vectors = build_word_vectors([*examples, Example.of(("unlabeled",))], size=7)
    tagger = build_trainer(model, {"upos": examples}, vectors=vectors).tagger
    row = tagger.network.words.weight[tagger.vocabulary.words["unlabeled"]]
    np.testing.assert_array_equal(
        row.detach(), WordVectorTable(vectors).get_vectors(["unlabeled"])[0]
    )


def test_word_vector_table_is_scale_invariant_and_gives_zeros_for_an_unknown_word(examples):
    vectors = build_word_vectors(examples)
    scaled = NamedArrays(vectors.names, {"vectors": vectors.arrays["vectors"] / 1e4})
    words = [examples[0].words[0], "unseen"]
    expected = WordVectorTable(vectors).get_vectors(words)
    np.testing.assert_allclose(WordVectorTable(scaled).get_vectors(words), expected, atol=1e-6)
    assert np.linalg.norm(expected, axis=1) == pytest.approx([1, 0])


def test_trainer_rejects_missing_or_mismatched_word_vectors(examples):
    spec = TaggerSpec(model=MODELS["residual-crf"], settings=Settings(), seed=1)
    with pytest.raises(ValueError, match="needs word vectors"):
        Trainer(spec, {"upos": examples}, "cpu")
    source = build_trainer("residual-crf", {"upos": examples}).tagger
    checkpoint = create_checkpoint(source.model, source.vocabulary, source.network)
    vectors = build_word_vectors(examples, size=5)
    with pytest.raises(ValueError, match=r"sizes \[5, 12\]"):
        build_trainer(
            "residual-crf", {"upos": examples}, vectors=vectors, initialization=checkpoint
        )


def test_hier_bilstm_word_dropout_rate_depends_on_the_word_count():
    examples = [Example.of(("once", "thrice", "thrice", "thrice"), "XXXX")]
    vocabulary = Vocabulary({"upos": examples, "deprel": examples})
    network, is_unknown = HierBiLSTM(vocabulary, Settings(), word_size=64), []
    network.words.register_forward_pre_hook(lambda _, ids: is_unknown.append(ids[0] == UNKNOWN))
    torch.manual_seed(0)
    batch = Batch.from_sentences([examples[0].words], vocabulary)
    for _ in range(1000):
        network.scores(batch, "upos")
    drop_rates = torch.stack(is_unknown).float().mean(dim=0).tolist()
    assert drop_rates == pytest.approx([0.25 / 1.25, 0.25 / 3.25], abs=0.03)
