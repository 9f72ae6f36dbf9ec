"""Train and save one tagger, as a study of one cell that runs in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from harness.corpora.sentences import Examples
from harness.corpora.stream import read_unlabeled_examples
from harness.errors import UserError
from harness.evaluation.tasks import Task
from harness.execution.in_process import run_jobs_in_process
from harness.jobs.job import Job
from harness.jobs.word_vectors import require_word2vec
from harness.methods.method_spec import MethodSpec
from harness.study.corpus_contexts import CorpusContexts
from harness.study.corpus_entry import resolve_corpus_paths
from harness.study.load import build_study
from harness.study.plan import Plan
from harness.study.planner import build_plan
from harness.study.schema import Grid, Study
from harness.workflows.request import TrainRequest


@dataclass(frozen=True)
class TrainResult:
    task: Task
    scores: Mapping[str, float]  # the test metrics, as a run has them
    test_sentence_count: int
    split_description: str


class TrainObserver(Protocol):
    def on_test_overlap(self, split: str, overlap_count: int, test_sentence_count: int) -> None: ...

    def on_job_started(self, job: Job[Any]) -> None: ...

    def on_tagger_saved(self, directory: Path) -> None: ...


def train_tagger(request: TrainRequest, observer: TrainObserver) -> TrainResult:
    directory = request.save_directory
    _check_directory_empty(directory)
    target_text: Examples = ()
    if request.text_path:
        target_text = read_unlabeled_examples(
            request.text_path, request.text_format, request.word_column
        )
    plan = plan_single_cell(_build_single_cell_study(request), target_text)
    (planned_cell,) = plan.cells.values()
    job, corpus = planned_cell.job, planned_cell.seeded_corpus.context.corpus
    require_word2vec(plan.jobs.values())
    for split in ("train", "dev"):
        if overlap_count := corpus.count_test_overlap(split):
            observer.on_test_overlap(split, overlap_count, len(corpus.splits.test))

    # These import torch, which an invalid request should not wait for.
    from harness.models.serialization import load_predictor
    from harness.training.devices import resolve_device

    device = resolve_device(request.device)
    directory.mkdir(parents=True, exist_ok=True)  # fail before training, if at all
    try:
        result = run_jobs_in_process(plan.jobs.values(), device, observer.on_job_started)[job.id]
    except FloatingPointError as error:
        raise UserError(str(error)) from None
    _check_directory_empty(directory)
    for name, content in result.tagger_files.items():
        (directory / name).write_bytes(content)
    observer.on_tagger_saved(directory)

    predictions = result.output
    if request.text_path:  # the job tagged that text instead of the test set
        predictor = load_predictor(directory, device, trust_code=True)
        predictions = predictor.tag([example.words for example in job.gold])
    return TrainResult(
        task=job.task,
        scores=job.serialize_output(predictions).metrics,
        test_sentence_count=len(job.gold),
        split_description=corpus.splits.description,
    )


def plan_single_cell(study: Study, text: Examples) -> Plan:
    """Plan the only cell of `study`. A transductive method adapts the tagger to `text`."""
    grid = study.grids[0]
    _check_method_inputs(grid, has_text=bool(text))
    contexts, corpus_name = CorpusContexts(study), grid.corpora[0].spec.name
    contexts.by_name[corpus_name] = replace(contexts.by_name[corpus_name], custom_target_text=text)
    plan = build_plan(study, contexts)
    if (cell_count := len(plan.cells) + len(plan.skipped)) != 1:
        raise UserError(
            "`harness train` requires exactly 1 cell, but the --set overrides produce"
            f" {cell_count}; use `harness run-grid`"
        )
    for cell, reason in plan.skipped.items():
        raise UserError(f"cannot train {cell}: {reason}")
    return plan


def _build_single_cell_study(request: TrainRequest) -> Study:
    columns = {
        "columns": dict(request.columns),
        "word_column": request.word_column,
        "label_names": {task: list(names) for task, names in request.label_names.items()},
    }
    keys = {
        "corpora": resolve_corpus_paths(request.corpus, Path()) | columns,
        "tasks": request.task,
        "models": request.model,
        "methods": request.method,
        "sizes": request.size,
        "seeds": request.seed,
        "sources": list(request.sources),
    }
    overrides = [*request.overrides, "keep_taggers=true"]
    return build_study(keys, "train", request.data_directory, overrides)


def _check_method_inputs(grid: Grid, has_text: bool) -> None:
    name = grid.methods[0]
    method = grid.registry.methods[name]
    if isinstance(method, MethodSpec) and method.test_labels == "gold":
        raise UserError(
            f"{name} trains on the test set's gold labels, so it is only an upper bound for"
            " studies; to save a tagger, use aux-st"
        )
    is_transductive = isinstance(method, MethodSpec) and method.is_transductive
    if is_transductive and not has_text:
        raise UserError(f"{name} trains on the text that is to be tagged; give it with --text FILE")
    if has_text and not is_transductive:
        raise UserError(f"--text: {name} is not transductive, and would not read it")
    if grid.is_meta_learner(name) and not grid.sources:
        raise UserError(f"{name} learns from other languages; give each with --source CORPUS")
    if grid.sources and not grid.is_meta_learner(name):
        raise UserError(f"--source: {name} is no meta-learner, and would not read it")


def _check_directory_empty(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(
            f"--save {directory} exists and is not an empty directory;"
            " remove it, or choose a new directory"
        )
