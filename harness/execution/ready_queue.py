"""A priority queue of ready jobs, from which a worker takes one job or one stack at a time."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple


class Bucket(NamedTuple):
    """The jobs of one bucket can share a stack."""

    shape_class: Hashable
    max_size: int


UNSTACKED = Bucket(shape_class=None, max_size=1)


class QueueEntry(NamedTuple):
    priority: float
    job_id: str
    bucket: Bucket
    cost: float
    memory_bytes: int


class ReadyQueue:
    def __init__(self) -> None:
        self._entries: dict[Bucket, list[QueueEntry]] = {}  # by ascending priority; never empty
        self._costs: defaultdict[Bucket, float] = defaultdict(float)

    def __len__(self) -> int:
        return sum(map(len, self._entries.values()))

    def count_stacks(self) -> int:
        """Count the stacks of the maximum size that hold all jobs. An unstacked job is one."""
        return sum(math.ceil(len(e) / bucket.max_size) for bucket, e in self._entries.items())

    def add_entry(self, entry: QueueEntry) -> None:
        insort(self._entries.setdefault(entry.bucket, []), entry)
        self._costs[entry.bucket] += entry.cost

    def remove_entry(self, entry: QueueEntry) -> None:
        entries = self._entries[entry.bucket]
        del entries[bisect_left(entries, entry)]
        self._costs[entry.bucket] -= entry.cost
        if not entries:
            del self._entries[entry.bucket], self._costs[entry.bucket]

    def pop_stack(
        self, worker_count: int, memory_bytes: float, can_wait: Callable[[QueueEntry, int], bool]
    ) -> list[QueueEntry]:
        """Remove and return the job with the highest priority, and those that join its stack.

        The stack leaves work for `worker_count` free workers, and fits in `memory_bytes` unless it
        has one job. A bucket comes last if `can_wait(its first entry, its length)`.
        """
        entries = max(self._entries.values(), key=lambda e: (not can_wait(e[-1], len(e)), e[-1]))
        bucket = entries[-1].bucket
        cost_share = self._costs[bucket] / (sum(self._costs.values()) or 1)
        stack_count = max(
            math.ceil(len(entries) / bucket.max_size), round(worker_count * cost_share)
        )
        stack: list[QueueEntry] = []
        for entry in reversed(entries[-math.ceil(len(entries) / stack_count) :]):
            memory_bytes -= entry.memory_bytes
            if stack and memory_bytes < 0:
                break
            stack.append(entry)
            self.remove_entry(entry)
        return stack
