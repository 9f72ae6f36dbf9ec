"""Decide which jobs run next, and on which executor. A state machine that does not use Ray."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from harness.execution.executors import Executor
from harness.execution.ready_queue import UNSTACKED, Bucket, QueueEntry, ReadyQueue
from harness.jobs.job import StackShape

MAX_ATTEMPTS = 3
WHOLE_GPU = "whole GPU"  # a queue beside "cpu" and "cuda", for jobs too large to share a GPU


class Assignment(NamedTuple):
    """The work of one worker: a stack, or a single job if `executor` is not stacked."""

    job_ids: list[str]
    executor: Executor


class Scheduler:
    """A job is waiting, then ready, then running, and finally finished, failed or skipped.

    All jobs of a group run on one executor: the first of its `group_executors`. A group that has
    a second one, on the CPU, is movable to it until one of its jobs starts.
    """

    def __init__(
        self,
        costs: Mapping[str, float],
        dependencies: Mapping[str, Collection[str]],
        groups: Mapping[str, int],
        group_executors: Mapping[int, Sequence[Executor]],
        shapes: Mapping[str, StackShape] = {},
        max_stack_sizes: Mapping[str, int] = {},
    ) -> None:
        """`costs` has the jobs to run, dependencies first. Any other job counts as finished.

        `shapes` has every job that can get a stacked executor, and `max_stack_sizes` every device.
        """
        self.costs, self.groups, self.shapes = costs, groups, shapes
        self.group_executors = dict(group_executors)
        self.max_stack_sizes = max_stack_sizes
        self.retry_sizes: dict[str, int] = {}  # the largest stack of each job whose stack failed
        # The unfinished dependencies of each waiting job.
        self.waiting = {job_id: costs.keys() & dependencies[job_id] for job_id in costs}
        self.waiting_counts = Counter(map(_classify_shape, shapes.values()))
        self.dependents: defaultdict[str, list[str]] = defaultdict(list)
        for job_id, dependency_ids in self.waiting.items():
            for dependency_id in dependency_ids:
                self.dependents[dependency_id].append(job_id)

        # The critical path goes first, so that no long job runs alone at the end.
        self.priorities: dict[str, float] = {}
        for job_id in reversed(list(costs)):
            path_costs = (self.priorities[dependent] for dependent in self.dependents[job_id])
            self.priorities[job_id] = costs[job_id] + max(path_costs, default=0)

        self.queues: defaultdict[str, ReadyQueue] = defaultdict(ReadyQueue)
        self.movable: dict[int, list[str]] = {}  # the ready jobs of movable groups, costliest first
        self.running: dict[str, str] = {}  # the queue of each running job
        self.lost_worker_counts: Counter[str] = Counter()
        for job_id in sorted(costs, key=self.priorities.__getitem__, reverse=True):
            self._release_if_ready(job_id)

    @property
    def is_done(self) -> bool:
        return not (self.running or any(self.queues.values()))

    def count_movable_jobs(self) -> int:
        return sum(map(len, self.movable.values()))

    def move_groups_to_cpu(self, stack_count: int) -> None:
        """Move groups until the CPU queue has `stack_count` stacks. The rest may get a GPU."""
        while self.movable and self.queues["cpu"].count_stacks() < stack_count:
            group = next(iter(self.movable))
            job_ids = self.movable.pop(group)
            for job_id in job_ids:
                self.queues["cuda"].remove_entry(self._build_entry(job_id))
            self.group_executors[group] = self.group_executors[group][1:]
            for job_id in job_ids:
                self._enqueue_job(job_id, "cpu")

    def take_jobs(
        self, queue: str, worker_count: int = 1, memory_bytes: float = math.inf
    ) -> Assignment:
        """Mark the next jobs of `queue` as running, on one of `worker_count` free workers."""
        entries = self.queues[queue].pop_stack(worker_count, memory_bytes, self._can_wait)
        job_ids = [entry.job_id for entry in entries]
        for job_id in job_ids:
            group = self.groups[job_id]
            self.group_executors[group] = self.group_executors[group][:1]
            self.movable.pop(group, None)
            self.running[job_id] = queue
        return Assignment(job_ids, self._get_executor(job_ids[0]))

    def finish_job(self, job_id: str) -> None:
        del self.running[job_id]
        for dependent in self.dependents[job_id]:
            if dependent in self.waiting:
                self.waiting[dependent].remove(job_id)
                self._release_if_ready(dependent)

    def split_stack(self, job_ids: Sequence[str]) -> None:
        """Requeue a failed stack for stacks of half its size, until the cause runs alone."""
        for job_id in job_ids:
            self.retry_sizes[job_id] = math.ceil(len(job_ids) / 2)
            self._enqueue_job(job_id, self.running.pop(job_id))

    def retry_job(self, job_id: str) -> bool:
        """Requeue a job that lost its worker while alone. Return False after `MAX_ATTEMPTS`."""
        self.lost_worker_counts[job_id] += 1
        if can_retry := self.lost_worker_counts[job_id] < MAX_ATTEMPTS:
            self._requeue_alone(job_id, self.running[job_id])
        return can_retry

    def retry_on_whole_gpu(self, job_id: str) -> bool:
        """Move a job to the `WHOLE_GPU` queue. Return False unless it was sharing a GPU."""
        if can_retry := self.running[job_id] == "cuda":
            self._requeue_alone(job_id, WHOLE_GPU)
        return can_retry

    def fail_job(self, job_id: str) -> list[str]:
        """Mark a job as failed, and return its transitive dependents, which are now skipped."""
        del self.running[job_id]
        failed_ids = [job_id]
        for failed_id in failed_ids:  # a breadth-first search, as the list grows
            for dependent in self.dependents[failed_id]:
                if dependent in self.waiting:
                    self._remove_waiting_job(dependent)
                    failed_ids.append(dependent)
        return failed_ids[1:]

    def _can_wait(self, entry: QueueEntry, ready_count: int) -> bool:
        """Return whether the stack of `entry` would be much fuller later, and blocks no job."""
        shape_class, max_size = entry.bucket
        expected_count = min(ready_count + self.waiting_counts[shape_class], max_size)
        return 2 * ready_count < expected_count and not self.dependents[entry.job_id]

    def _release_if_ready(self, job_id: str) -> None:
        if not self.waiting[job_id]:
            self._remove_waiting_job(job_id)
            self._enqueue_job(job_id, self._get_executor(job_id).device)
            if len(self.group_executors[group := self.groups[job_id]]) > 1:
                self.movable.setdefault(group, []).append(job_id)

    def _remove_waiting_job(self, job_id: str) -> None:
        del self.waiting[job_id]
        if job_id in self.shapes:
            self.waiting_counts[_classify_shape(self.shapes[job_id])] -= 1

    def _requeue_alone(self, job_id: str, queue: str) -> None:
        del self.running[job_id]
        self.retry_sizes[job_id] = 1
        self._enqueue_job(job_id, queue)

    def _enqueue_job(self, job_id: str, queue: str) -> None:
        self.queues[queue].add_entry(self._build_entry(job_id))

    def _build_entry(self, job_id: str) -> QueueEntry:
        bucket, memory_bytes = UNSTACKED, 0
        if (executor := self._get_executor(job_id)).is_stacked:
            shape = self.shapes[job_id]
            max_size = self.retry_sizes.get(job_id, self.max_stack_sizes[executor.device])
            bucket, memory_bytes = Bucket(_classify_shape(shape), max_size), shape.memory_bytes
        return QueueEntry(self.priorities[job_id], job_id, bucket, self.costs[job_id], memory_bytes)

    def _get_executor(self, job_id: str) -> Executor:
        return self.group_executors[self.groups[job_id]][0]


def _classify_shape(shape: StackShape) -> Hashable:
    """Return a key that is equal only for step counts that differ by less than a factor of 2."""
    return shape.key, shape.step_count.bit_length()
