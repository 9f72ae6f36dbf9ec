"""Run tagging jobs with the same `StackShape.key` as one stack."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harness.jobs.artifact_formats import Predictions
from harness.jobs.job import BoundJob, JobResult, TrackedJob
from harness.jobs.lesson import TaskData
from harness.jobs.tagging_spec import BoundTaggingJob

if TYPE_CHECKING:  # the driver does not import torch
    from harness.training.tagger import Tagger
    from harness.training.trainer import Trainer

STACK_OVERHEAD_BYTES = 2 * 2**30  # the CUDA context, and the activations of tagging


def run_stack(
    bound_jobs: Sequence[BoundJob[Any]], device: str
) -> list[JobResult[Predictions] | Exception]:
    """Return the result of each of `bound_jobs`, or the exception that only this job caused."""
    from harness.training.devices import configure_torch

    configure_torch()
    results: dict[int, JobResult[Predictions] | Exception] = {}
    jobs, trainers = [_unwrap_job(bound_job) for bound_job in bound_jobs], {}
    for index, job in enumerate(jobs):
        try:
            trainers[index] = _prepare_trainer(job)
        except MemoryError:
            raise
        except Exception as error:
            results[index] = error
    if trainers:
        trained = _train_stack([jobs[index] for index in trainers], list(trainers.values()), device)
        results |= zip(trainers, trained, strict=True)
    return [results[index] for index in range(len(jobs))]


def _unwrap_job(bound_job: BoundJob[Any]) -> BoundTaggingJob:
    assert isinstance(bound_job, TrackedJob)
    assert isinstance(bound_job.run, BoundTaggingJob)
    return bound_job.run


def _prepare_trainer(job: BoundTaggingJob) -> Trainer:
    """Run the job's method up to its training, which in a built-in method is the last step."""
    spec, trainers = job.spec, []

    def defer_training(data: TaskData, seed: int | None = None) -> Tagger:
        trainers.append(spec.build_trainer("cpu", job.inputs, data, seed))
        return trainers[-1].tagger

    lesson = replace(spec.build_lesson("cpu", job.inputs), train=defer_training)
    spec.method.create_instance().train(lesson)
    (trainer,) = trainers
    return trainer


def _train_stack(
    jobs: Sequence[BoundTaggingJob], trainers: Sequence[Trainer], device: str
) -> list[JobResult[Predictions] | Exception]:
    from harness.models.stacking.backend import create_backend
    from harness.training.stack_trainer import StackTrainer

    stack = StackTrainer(trainers, create_backend(device, jobs[0].spec.settings.mixed_precision))
    progress = stack.fit([job.spec.dev for job in jobs])
    texts = [() if p.error else job.spec.target_text for job, p in zip(jobs, progress, strict=True)]
    return [
        cell_progress.error
        or job.spec.build_result(tagger, job.spec.task.decode_predictions(labels))
        for job, tagger, cell_progress, labels in zip(
            jobs, stack.taggers, progress, stack.predict_labels(texts), strict=True
        )
    ]
