"""`JobPacker` with Ray's real object store. One subprocess is both the driver and the worker.

`connect_to_ray` must precede the import of Ray, so `transport` is imported in functions.
"""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from harness.corpora.sentences import Example, HashedExamples
from harness.execution.connection import connect_to_ray
from harness.execution.resources import Resources
from harness.jobs.word_vectors import WordVectorsJob
from harness.models.encoders.encoder import Encoder
from harness.models.named_arrays import NamedArrays
from harness.plugins.input_files import InputFile
from tests.support.helpers import build_test_plan, edit_column, write_treebank

VECTOR_SHAPE = (1000, 250)  # 1 MB

_test_bodies = {}  # by name
_connection = ExitStack()


def open_connection():
    _connection.enter_context(connect_to_ray(Resources(workers=1), abort=lambda _: os._exit(2)))


def close_connection():
    _connection.close()


@pytest.fixture(scope="module")
def ray_process():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        executor.submit(open_connection).result()
        yield executor
        executor.submit(close_connection).result()


def run_in_ray_process(test_body):
    """Make a test that calls `test_body` in the subprocess, with `transport` and a directory."""
    name = test_body.__name__
    _test_bodies[name] = test_body
    return lambda ray_process, tmp_path: ray_process.submit(call_test_body, name, tmp_path).result()


def call_test_body(name, directory):
    from harness.execution import transport

    with patch.object(transport, "_worker_cache", transport.SizedCache(2**30)):
        _test_bodies[name](transport, directory)


def plan_jobs(directory, **keys):
    write_treebank(directory / "bank", train=80)
    write_treebank(directory / "other", "hindi")
    return list(build_test_plan(directory, corpora="[./bank, ./other]", **keys).jobs.values())


def build_output(job):
    """Return an output of the right type that differs between jobs."""
    if isinstance(job, WordVectorsJob):
        vectors = np.full(VECTOR_SHAPE, int(job.id[:4], 16), np.float32)
        return NamedArrays({"words": [job.id]}, {"vectors": vectors})
    return [[job.id] * len(example.words) for example in job.gold]


def read_sent_bytes(packed):
    """Return everything that a worker can read through `packed`."""
    import ray

    sources = [packed.payload, *(shared.source for shared in packed.inputs)]
    payloads = [ray.get(s) if isinstance(s, ray.ObjectRef) else s for s in sources]
    return b"".join(bytes(part) for content, buffers in payloads for part in (content, *buffers))


def get_sources(packed, prefix):
    return {shared.source for shared in packed.inputs if shared.key.startswith(prefix)}


@run_in_ray_process
def test_unpacked_jobs_equal_the_bound_jobs(transport, directory):
    methods = "[single, aux-st, aux-st-ceiling, mtl-test-vectors]"
    jobs = plan_jobs(directory, methods=methods, sizes="[10, 30]", seeds="[1, 2]")
    for max_inline_bytes in (0, 10**9):
        with patch.object(transport, "MAX_INLINE_BYTES", max_inline_bytes):
            packer = transport.JobPacker(jobs, build_output)
            transport._worker_cache = transport.SizedCache(2**30)
            for job in jobs:
                bound_job = job.bind_inputs(build_output)
                (unpacked,) = packer.pack_jobs([job]).unpack()
                assert repr(unpacked) == repr(bound_job)
                assert packer.pack(job.spec).unpack().data_digests == job.spec.data_digests


@run_in_ray_process
def test_unusual_examples_survive_packing_whether_or_not_a_job_has_them(transport, directory):
    job, *_ = plan_jobs(directory)
    many_labels = [
        Example.of([f"w{i}", "", "\0", "\n"], [f"l{i}", "_", "", "é"]) for i in range(999)
    ]
    long_sentence = Example.of(map(str, range(70_000)))
    assert any(example.digest.endswith(b"\0") for example in many_labels)
    for examples in ([], [Example.of([])], many_labels, [long_sentence, *many_labels[::-7]] * 2):
        dev = HashedExamples(examples)
        for jobs in ([], [job, replace(job, spec=replace(job.spec, dev=dev))]):
            transport._worker_cache = transport.SizedCache(2**30)
            packed = transport.JobPacker(jobs, build_output).pack(dev)
            assert bool(get_sources(packed, "text")) == bool(jobs and examples)
            unpacked = packed.unpack()
            assert (type(unpacked), unpacked) == (HashedExamples, examples)
            assert all(type(example) is Example for example in unpacked)


@run_in_ray_process
def test_each_corpus_and_output_is_stored_once_and_unpacks_to_one_object(transport, directory):
    jobs = plan_jobs(directory, methods="[aux-st, mtl-vectors]", sizes="[10, 30]", seeds="[1, 2]")
    read_ids = []
    packer = transport.JobPacker(jobs, lambda job: read_ids.append(job.id) or build_output(job))
    calls = [packer.pack_jobs([job]) for job in jobs]
    assert sorted(read_ids) == sorted({d.id for job in jobs for d in job.dependencies.values()})
    texts = [get_sources(packed, "text") for packed in calls]
    assert set(map(len, texts)) == {1}
    assert len(set().union(*texts)) == 2
    assert max(len(packed.payload.content) for packed in calls) < 4000

    job = next(job for job in jobs if job.cell.method == "mtl-vectors")
    copied_dev = pickle.loads(pickle.dumps(job.spec.dev))
    first, second = (
        packer.pack([dev, packer.refer_to_output(job.vectors)]).unpack()
        for dev in (job.spec.dev, copied_dev)
    )
    assert first[0] is second[0]
    assert first[1] is second[1]
    assert not first[1].arrays["vectors"].flags.writeable


@run_in_ray_process
def test_a_call_has_only_the_labels_of_the_examples_that_its_job_id_hashes(transport, directory):
    bank = write_treebank(directory / "bank")
    for split in ("train", "dev", "test"):
        for column in (3, 7):  # every word gets a unique UPOS and DepRel
            prefix = f"<{split}-{column}"
            edit_column(
                bank / f"{split}.conllu",
                column,
                lambda values, prefix=prefix: [f"{prefix}-{i}>" for i in range(len(values))],
            )
    methods = "[single, mtl, aux-st-ceiling, aux-st]"
    jobs = list(build_test_plan(directory, methods=methods, sizes="[5, 50]").jobs.values())
    datasets = [e for job in jobs for e in (*job.spec.data.values(), job.spec.dev, job.gold)]
    all_labels = {label for examples in datasets for e in examples for label in e.labels}
    packer = transport.JobPacker(jobs, build_output)
    for job in jobs:
        content = read_sent_bytes(packer.pack_jobs([job]))
        examples = [e for examples in (*job.spec.data.values(), job.spec.dev) for e in examples]
        sent_labels = {label for label in all_labels if label.encode() in content}
        assert sent_labels == {label for example in examples for label in example.labels}
        assert not sent_labels & {label for example in job.gold for label in example.labels}


@run_in_ray_process
def test_a_call_keeps_inputs_that_the_bounded_caches_have_evicted(transport, directory):
    jobs = plan_jobs(directory, methods="[mtl-vectors, mtl-test-vectors]")
    vectors_jobs = [job for job in jobs if isinstance(job, WordVectorsJob)]
    transport._worker_cache.max_bytes = 2_500_000
    with patch.object(transport, "OUTPUTS_STORE_SHARE", 0):
        packer = transport.JobPacker(jobs, build_output)
    calls = [packer.pack(packer.refer_to_output(job)) for job in vectors_jobs]
    assert len(calls) == 4
    for job, packed in zip(vectors_jobs, calls, strict=True):
        expected = build_output(job).arrays["vectors"]
        np.testing.assert_array_equal(packed.unpack().arrays["vectors"], expected)
    assert [packed.inputs[0].key in transport._worker_cache for packed in calls] == [0, 0, 1, 1]
    repeated = packer.pack(packer.refer_to_output(vectors_jobs[0]))
    assert get_sources(repeated, "output") != get_sources(calls[0], "output")


@run_in_ray_process
def test_files_are_stored_once(transport, directory):
    (directory / "model.safetensors").write_bytes(content := b"weights" * 10_000)
    encoder = Encoder(str(directory), "version", layers=(1,), width=8, pickle_files=True)
    file = InputFile.from_contents(Path("lexicon.txt"), {"lexicon.txt": content})
    edited_file = InputFile.from_contents(Path("lexicon.txt"), {"lexicon.txt": b"edited"})
    packer = transport.JobPacker([], build_output)
    first, second = (packer.pack([replace(encoder), file, edited_file]) for _ in range(2))
    assert len(first.payload.content) < 1000
    assert get_sources(first, "") == get_sources(second, "")
    encoder, file, edited_file = first.unpack()
    assert encoder.files["model.safetensors"] == file.contents["lexicon.txt"] == content
    assert edited_file.contents == {"lexicon.txt": b"edited"}
