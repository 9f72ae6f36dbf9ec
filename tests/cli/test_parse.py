"""The task `parse`, from a study or a command to the official UD scorer."""

import conllu
import numpy as np
import pytest
from udtools import udeval

from harness.corpora.predictions import insert_predictions
from harness.corpora.sentences import Example, get_labels
from harness.errors import UserError
from harness.evaluation.metrics import LAS, UAS
from harness.models.built_in import MODELS
from tests.support.cli import TWO_EPOCHS, capture_stdout
from tests.support.encoders import write_encoder
from tests.support.helpers import (
    build_test_plan,
    edit_column,
    get_cell_jobs,
    run_job_in_process,
    write_treebank,
)
from tests.support.models import build_trainer, write_tagger
from tests.support.trees import is_tree

PARSERS = [name for name, model in MODELS.items() if model.can_parse]
USER_MODELS = """
from harness import HierBiLSTM, Network
from torch import nn

class Plain(Network):
    def __init__(self, vocabulary, settings, word_size):
        super().__init__(vocabulary, settings, word_size)
        self.tables = self.for_each_task(lambda size: nn.Embedding(len(vocabulary.words) + 1, size))

    def scores(self, batch, task):
        return self.tables[self.tasks[task]].weight[batch.word_ids[batch.sentences.values]]

class Declared(Plain):
    can_parse = True

class Inherited(HierBiLSTM):
    defaults = {"dropout": 0.1}

class OwnLoss(HierBiLSTM):
    def summed_loss(self, scores, task, gold):
        return scores.sum()
"""


@pytest.fixture
def bank(tmp_path):
    return write_treebank(tmp_path / "bank")


def plan_parse_jobs(bank, **keys):
    plan = build_test_plan(bank.parent, **{"tasks": "parse", "methods": "single"} | keys)
    return list(get_cell_jobs(plan).values())


def get_heads(labels):
    return [int(label.partition(":")[0]) for label in labels]


def test_exported_trees_get_the_official_scores(bank, tmp_path):
    keys = {"sizes": 60, "settings": "{epochs: 8}", "keep_subtypes": True}
    (planned,) = build_test_plan(tmp_path, tasks="parse", methods="single", **keys).cells.values()
    predictions, corpus = run_job_in_process(planned.job), planned.seeded_corpus.context.corpus
    labels = [label for sentence in predictions for label in sentence]
    _, text = insert_predictions(corpus.test_source, corpus.get_test_layout("parse"), labels)
    (exported := tmp_path / "exported.conllu").write_text(text, "utf-8")

    # The scorer rejects a sentence with a cycle or with several roots.
    files = (udeval.load_conllu_file(str(path)) for path in (bank / "test.conllu", exported))
    official, gold = udeval.evaluate(*files), get_labels(planned.job.gold)
    assert UAS.compute_score(gold, predictions) == pytest.approx(100 * official["UAS"].f1)
    assert LAS.compute_score(gold, predictions) == pytest.approx(100 * official["LAS"].f1)
    assert 0.3 < official["LAS"].f1 < official["UAS"].f1


def test_saved_parser_changes_only_heads_and_relations(bank, tmp_path):
    saved, test_path = tmp_path / "saved", bank / "test.conllu"
    output = capture_stdout("train", bank, "--task", "parse", "--save", saved, *TWO_EPOCHS)
    (parsed := tmp_path / "parsed.conllu").write_text(capture_stdout("tag", saved, test_path))
    official = udeval.evaluate(*(udeval.load_conllu_file(str(p)) for p in (test_path, parsed)))
    assert f"LAS {100 * official['LAS'].f1:.2f}" in output
    actual, expected = (conllu.parse(path.read_text()) for path in (parsed, test_path))
    assert actual != expected
    for word in (word for sentence in actual + expected for word in sentence):
        word.update(head=None, deprel=None)
    assert actual == expected

    rows = [
        line.split("\t") for line in capture_stdout("tag", saved, "-", stdin="a b c").split("\n")
    ]
    assert [row[0] for row in rows[:3]] == ["a", "b", "c"]
    assert is_tree(int(head) for _, head, _ in rows[:3])


@pytest.mark.parametrize("model", PARSERS)
def test_each_model_parses_alone_and_with_an_auxiliary_task(bank, tmp_path, model):
    settings = {"epochs": 1}
    if MODELS[model].needs_encoder:
        write_encoder(tmp_path / "encoder")
        settings["encoder"] = "./encoder"
    for job in plan_parse_jobs(bank, models=model, methods="[single, mtl]", settings=settings):
        assert job.stack_shape is None
        assert all(is_tree(get_heads(labels)) for labels in run_job_in_process(job))


@pytest.mark.parametrize("method", ["aux-st", "freqbin", "maml", "reptile"])
def test_each_kind_of_method_gives_trees(bank, method):
    keys = {"settings": "{epochs: 1, iterations: 1}", "sources": "sample-dutch"}
    (job,) = plan_parse_jobs(bank, methods=method, **keys)
    assert all(is_tree(get_heads(labels)) for labels in run_job_in_process(job))


def test_silver_tagger_is_the_upos_cell_without_the_parse_defaults(bank):
    (job,) = plan_parse_jobs(bank, methods="aux-st")
    (upos_job,) = plan_parse_jobs(bank, tasks="upos", sizes="all")
    assert job.spec.settings != upos_job.spec.settings
    assert job.silver_tagger.id == upos_job.id


def test_format_1_tagger_named_parse_writes_one_column(english, tmp_path):
    data = {"upos": english.get_examples("train", "upos")[:4]}
    write_tagger(build_trainer("hier-bilstm", data).tagger, tmp_path)
    expected, path = capture_stdout("tag", tmp_path, "-", stdin="a b"), tmp_path / "tagger.json"
    path.write_text(path.read_text().replace('"upos"', '"parse"'))
    text = capture_stdout("tag", tmp_path, "-", stdin="a\tx\nb\tx\n")
    assert text.replace("\tx", "").strip() == expected.strip()


def test_auxiliary_parse_task_trains_the_shared_layers(english):
    data = {task: english.get_examples("train", task)[:4] for task in ("upos", "parse")}
    trainer = build_trainer("hier-bilstm", data, epochs=1)
    network = trainer.tagger.network
    trainer.compute_loss("parse", np.arange(4)).backward()
    assert network.context.lstm.weight_ih_l0.grad.any()
    (labels,) = trainer.fit([]).tag([data["upos"][0].words])
    assert set(labels) <= set(trainer.tagger.vocabulary.labels["upos"])


def test_long_sentence_does_not_pad_the_short_ones(english):
    """Padded to the long one, the 60 short sentences would take 6 GB per score tensor."""
    labels = [f"{head}:{'dep' if head else 'root'}" for head in range(5000)]
    examples = [Example.of(["dog"] * 5000, labels), *english.get_examples("train", "parse")[:60]]
    tagger = build_trainer("hier-bilstm", {"parse": examples}, epochs=1, batch_size=61).fit([])
    assert all(is_tree(get_heads(labels)) for labels in tagger.tag(e.words for e in examples))


@pytest.mark.parametrize("model", ["ncrf", "lan", "mine.py:Plain", "mine.py:OwnLoss"])
def test_model_without_the_head_is_refused_at_planning(bank, tmp_path, model):
    (tmp_path / "mine.py").write_text(USER_MODELS)
    with pytest.raises(UserError, match=r"cannot take the biaffine head.*use one of hier-bilstm"):
        plan_parse_jobs(bank, models=model)


@pytest.mark.parametrize(("name", "dropout"), [("Declared", 0.33), ("Inherited", 0.1)])
def test_user_defined_model_parses(bank, tmp_path, name, dropout):
    (tmp_path / "mine.py").write_text(USER_MODELS)
    (job,) = plan_parse_jobs(bank, models=f"mine.py:{name}", settings="{epochs: 1}")
    assert (job.spec.settings.dropout, job.spec.settings.epochs) == (dropout, 1)
    assert all(is_tree(get_heads(labels)) for labels in run_job_in_process(job))


@pytest.mark.parametrize("head", ["1", "99", "-1", "x", "02", "1.1"])
def test_invalid_head_is_refused_only_for_parsing(bank, head):
    edit_column(bank / "dev.conllu", 6, lambda heads: [head, *heads[1:]])
    with pytest.raises(UserError, match=rf"dev.conllu, sentence 1 .*word 1 has the HEAD '{head}'"):
        plan_parse_jobs(bank)
    assert plan_parse_jobs(bank, tasks="deprel")
