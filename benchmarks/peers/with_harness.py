"""`hier-bilstm`, with the same interface as the peers."""

import time
from pathlib import Path

from harness.corpora.formats.reader import read_document
from harness.corpora.predictions import insert_predictions
from harness.corpora.sentences import Example
from harness.execution.in_process import run_jobs_in_process
from harness.gc_tuning import raise_gc_threshold
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.study.corpus_entry import resolve_corpus_paths
from harness.study.load import build_study
from harness.training.devices import configure_torch
from harness.training.trainer import TaggerSpec, Trainer
from harness.workflows.train_tagger import plan_single_cell


def time_epoch(train_path, epochs):
    configure_torch()
    examples = [Example.of(s.words, s.labels["upos"]) for s in read_document(train_path).sentences]
    settings = Settings(epochs=epochs, batch_size=32)
    spec = TaggerSpec(model=MODELS["hier-bilstm"], settings=settings, seed=1)
    trainer = Trainer(spec, {"upos": examples}, "cpu")
    start_time = time.process_time()
    for _ in range(epochs):
        trainer.train_epoch()
    return (time.process_time() - start_time) / epochs


def run_cell(corpus_directory, output_path, task="upos", model="hier-bilstm"):
    """Plan and run the cell as a study does, so that training has no access to the test labels."""
    raise_gc_threshold()  # as `harness train` does
    keys = {"corpora": resolve_corpus_paths(str(corpus_directory), Path()), "tasks": task}
    keys |= {"models": model, "methods": "single", "sizes": "all", "seeds": 1}
    plan = plan_single_cell(build_study(keys, "benchmark", None), ())
    (planned,) = plan.cells.values()
    results = run_jobs_in_process(plan.jobs.values(), "cpu", on_job_started=lambda job: None)
    labels = (label for sentence in results[planned.job.id].output for label in sentence)
    corpus = planned.seeded_corpus.context.corpus
    _, text = insert_predictions(corpus.test_source, corpus.get_test_layout(task), labels)
    output_path.write_text(text, "utf-8")
