"""The losses of the feature-based CRFs, and tasks that have too many labels for a CRF."""

import itertools

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from harness.models.architectures.feature_crf import MARGIN, RECALL_MARGIN
from harness.models.initialization import create_checkpoint
from harness.models.model_spec import MAX_CRF_LABELS
from harness.models.network import CRFNetwork
from harness.models.serialization import load_predictor
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process, write_treebank
from tests.support.models import build_trainer, write_tagger

CRF_MODELS = ["residual-crf", "ncrf", "feature-crf", "hybrid-crf"]


def build_examples(label_count):
    """Return sentences of at most 10 words, in which each word has a different label."""
    return [
        Example.of(tuple(f"w{i}" for i in indices), [f"L{i}" for i in indices])
        for indices in itertools.batched(range(label_count), 10, strict=False)
    ]


def test_margin_loss_matches_enumeration():
    gold = ["B-X", "O", "_"]
    examples = [Example.of(("a", "b", "c"), gold), Example.of(("a", "b"), ["B-X", "I-X"])]
    trainer = build_trainer("feature-crf", {"ner": examples})
    network, labels = trainer.tagger.network.train(), trainer.tagger.vocabulary.labels["ner"]
    scores = torch.randn(3, 3, generator=torch.Generator().manual_seed(0))
    crf, all_paths, gold_paths = network.crf("ner"), [], []
    for path in itertools.product(range(3), repeat=3):
        score = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
        score = score + scores[range(3), path].sum() + crf.transitions[path[:-1], path[1:]].sum()
        errors = [
            labels[i] for i, label in zip(path, gold, strict=True) if label not in ("_", labels[i])
        ]
        all_paths.append(score + MARGIN * len(errors) + RECALL_MARGIN * errors.count("O"))
        gold_paths += [] if errors else [score]
    expected = torch.stack(all_paths).logsumexp(0) - torch.stack(gold_paths).logsumexp(0)
    targets = trainer.targets["ner"].select_sequences(np.array([0]))
    torch.testing.assert_close(network.summed_loss(scores, "ner", targets), expected)


@pytest.mark.parametrize("model", CRF_MODELS)
def test_task_with_1500_labels_has_no_quadratic_weights(model, tmp_path):
    examples = build_examples(1500)
    data = {"xpos": examples, "upos": [Example.of(("w0", "w1"), "XY")]}
    tagger = build_trainer(model, data, epochs=1, batch_size=150).fit(dev=[])
    assert not tagger.network.has_crf("xpos") and tagger.network.has_crf("upos")
    assert all(min(w.shape) < 1500 for w in tagger.network.parameters() if w.dim() == 2)
    sentences = [examples[0].words]
    scores = tagger.network.eval().scores(tagger.encode_sentences(sentences), "xpos")
    expected = scores.softmax(dim=1).amax(dim=1).tolist()
    assert tagger.confidences(sentences)[0] == pytest.approx(expected)
    write_tagger(tagger, tmp_path)
    assert load_predictor(tmp_path).tag(sentences) == tagger.tag(sentences)


@pytest.mark.parametrize("model", ["feature-crf", "hybrid-crf"])
def test_warm_start_can_add_more_labels_than_a_crf_takes(model):
    source = build_trainer(model, {"xpos": build_examples(100)}).tagger
    checkpoint = create_checkpoint(source.model, source.vocabulary, source.network)
    target = build_trainer(model, {"xpos": build_examples(101)}, initialization=checkpoint).tagger
    assert source.network.has_crf("xpos") and not target.network.has_crf("xpos")


def test_saved_tagger_keeps_a_crf_above_the_limit(tmp_path, monkeypatch):
    examples = build_examples(20)
    tagger = build_trainer("ncrf", {"xpos": examples}).tagger
    write_tagger(tagger, tmp_path)
    monkeypatch.setattr(CRFNetwork, "max_crf_labels", 10)
    sentences = [examples[0].words]
    assert load_predictor(tmp_path).confidences(sentences) == tagger.confidences(sentences)


@pytest.mark.parametrize("label_count", [MAX_CRF_LABELS, MAX_CRF_LABELS + 1])
def test_job_id_has_the_label_limit_only_if_it_removes_a_crf(tmp_path, label_count):
    splits = {"train": build_examples(label_count), "test": [Example.of(("other",), ["L0"])]}
    splits["dev"] = [Example.of(("another",), ["L0"])]
    for split, examples in splits.items():
        blocks = ("".join(map("{}\t{}\n".format, e.words, e.labels, strict=True)) for e in examples)
        (tmp_path / f"{split}.tsv").write_text("\n".join(blocks))
    corpus = "[{train: train.tsv, dev: dev.tsv, test: test.tsv, columns: {xpos: 2}}]"
    keys = {"corpora": corpus, "tasks": "xpos", "methods": "single", "sizes": "all"}
    plan = build_test_plan(tmp_path, models="[ncrf, hier-bilstm]", **keys)
    jobs = get_cell_jobs(plan).items()
    changed = {cell.model for cell, job in jobs if "max_crf_labels" in job.spec.parameters}
    assert changed == ({"ncrf"} if label_count > MAX_CRF_LABELS else set())


@pytest.mark.parametrize("model", ["feature-crf", "hybrid-crf"])
def test_feature_model_self_trains_and_is_skipped_by_meta_learners(tmp_path, model):
    write_treebank(tmp_path / "bank", train=12, dev=2, test=2)
    write_treebank(tmp_path / "source", "dutch", train=12, dev=2, test=2)
    keys = {"corpora": "./bank", "sources": "./source", "tasks": "deprel", "models": model}
    plan = build_test_plan(tmp_path, methods="[aux-st, maml]", settings="{epochs: 2}", **keys)
    ((cell, job),) = get_cell_jobs(plan).items()
    assert cell.method == "aux-st" and "sparse feature tables" in str(plan.skipped)
    assert list(map(len, run_job_in_process(job))) == [len(example.words) for example in job.gold]


def test_feature_crf_is_scored_on_dev_after_its_last_epoch(english):
    examples = english.get_examples("train", "upos")[:20]
    tagger = build_trainer("feature-crf", {"upos": examples[:10]}, epochs=7).fit(examples[10:])
    pairs = zip(examples[10:], tagger.tag([e.words for e in examples[10:]]), strict=True)
    matches = np.concatenate([np.equal(example.labels, labels) for example, labels in pairs])
    assert len(tagger.history.losses) == 7
    assert tagger.history.dev_scores == [pytest.approx(100 * matches.mean())]


@pytest.mark.parametrize("model", ["ncrf", "lan"])
def test_sgd_recipe_applies_to_all_tasks_but_spans(tmp_path, model):
    for split in "train", "dev", "test":
        (tmp_path / f"{split}.tsv").write_text(f"Ada\tPROPN\tB-PER\n{split}\tNOUN\tO\n")
    corpus = "[{train: train.tsv, dev: dev.tsv, test: test.tsv, columns: {upos: 2, chunk: 3}}]"
    keys = {"corpora": corpus, "tasks": "[upos, chunk]", "methods": "single", "sizes": "all"}
    jobs = get_cell_jobs(build_test_plan(tmp_path, models=model, **keys))
    optimizers = {cell.task: job.spec.settings.optimiser for cell, job in jobs.items()}
    assert optimizers == {"upos": "sgd", "chunk": "adam"}


def test_lan_starts_near_the_label_frequencies_of_a_span_task():
    examples = [Example.of(("Ada", "King", "wrote"), ["B-PER", "I-PER", "O"])]
    tagger = build_trainer("lan", {"ner": examples}).tagger
    assert tagger.tag([("Ada",)]) == [["O"]] and tagger.confidences([("Ada",)])[0][0] > 0.9
