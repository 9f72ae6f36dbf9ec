"""The jobs that provide word vectors."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

from harness.corpora.sentences import Example
from harness.jobs.word_vectors import PretrainedVectorsSpec
from harness.models.named_arrays import NamedArrays
from harness.models.word_vector_table import WordVectorTable
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process, write_treebank


@pytest.fixture
def vectors():
    keyed = KeyedVectors(3)
    keyed.add_vectors(["the", "unused", "café"], np.random.default_rng(0).normal(size=(3, 3)))
    return keyed


def test_word2vec_job_is_reproducible_shared_and_reads_raw_text(tmp_path):
    write_treebank(tmp_path / "bank")
    (tmp_path / "raw.txt").write_text("a quokka smiles\n\nthe quokka naps\n")
    corpora = "[{path: bank, text: raw.txt}]"
    plan = build_test_plan(
        tmp_path, corpora=corpora, models="residual-crf", seeds="[1, 2]", sizes="[5, 9]"
    )
    (job,) = {job.vectors for job in get_cell_jobs(plan).values()}
    first, second = run_job_in_process(job), run_job_in_process(job)
    assert "quokka" in first.names["words"]
    assert first.arrays["vectors"].shape == (len(first.names["words"]), 100)
    np.testing.assert_array_equal(first.arrays["vectors"], second.arrays["vectors"])


def test_pretrained_vectors_reach_the_model_and_the_job_id(tmp_path, vectors):
    write_treebank(tmp_path / "bank")

    def build_plan():
        vectors.save_word2vec_format(str(tmp_path / "v.vec"))
        corpora = "[{path: bank, vectors: v.vec}]"
        return build_test_plan(tmp_path, corpora=corpora, methods="[mtl-vectors, mtl-test-vectors]")

    (job,) = get_cell_jobs(build_plan()).values()
    assert "come from a file" in str(build_plan().skipped)
    assert run_job_in_process(job.vectors).names["words"] == ["the"]
    assert len(run_job_in_process(job)) == 10
    vectors.vectors[0] += 1
    assert job.id not in build_plan().jobs


def test_test_words_do_not_change_the_pretrained_vectors_of_training_words():
    def get_train_word_vector(test_words):
        words = ["a", "b", *test_words]
        vectors = NamedArrays({"words": words}, {"vectors": np.eye(4)[: len(words)]})
        output = PretrainedVectorsSpec(vectors, [Example.of(("a", "b"))]).run("cpu").output
        return WordVectorTable(output).get_vectors(["a"])

    np.testing.assert_array_equal(get_train_word_vector([]), get_train_word_vector(["c", "d"]))
