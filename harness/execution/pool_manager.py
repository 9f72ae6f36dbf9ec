"""Keep an actor pool for each of the scheduler's queues, sized to the queue's demand."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat

import ray

from harness.execution import gpus
from harness.execution.actor_pool import ActorPool
from harness.execution.executors import Executor
from harness.execution.nodes import Node, expects_gpus, list_nodes
from harness.execution.resources import Resources
from harness.execution.scheduler import WHOLE_GPU, Assignment, Scheduler
from harness.execution.worker import Failure, FailureCause, Response

IDLE_TIMEOUT_SECONDS = 10  # starting a replacement takes several seconds
POLL_SECONDS = 1
GPU_QUEUES = (WHOLE_GPU, "cuda")


class ExecutorLostError(Exception):
    """The last usable GPUs have failed a probe, so the groups need new executors."""


class PoolManager:
    def __init__(self, resources: Resources, scheduler: Scheduler, requested_device: str) -> None:
        self.resources, self.scheduler = resources, scheduler
        self.pools = {
            WHOLE_GPU: ActorPool(gpus_per_actor=1),
            "cuda": ActorPool(gpus_per_actor=resources.gpu_share),
            "cpu": ActorPool(gpus_per_actor=0),
        }
        executors = set(chain.from_iterable(scheduler.group_executors.values()))
        self._requested_device = requested_device
        self._uses_gpus = any(executor.device == "cuda" for executor in executors)
        self._with_stacks = Executor.CUDA_STACKED in executors  # on GPUs
        self._nodes: dict[str, Node] = {}
        self._expects_gpus = self._uses_gpus and expects_gpus(resources, self._with_stacks)
        self._core_quotas: dict[str, int] = {}
        self._refresh_nodes()

    def assign_jobs(self) -> Iterator[tuple[Assignment, ActorPool]]:
        """Yield each assignment to start, with the pool to submit it to before the next one."""
        if not self._has_gpus():
            self.scheduler.move_groups_to_cpu(stack_count=len(self.pools["cpu"].idle))
        for queue, pool in self.pools.items():
            while (
                pool.idle
                and self.scheduler.queues[queue]
                and not self._should_drain(queue)
                and self.count_busy_actors() < self.resources.max_workers
            ):
                worker_count = self._count_free_slots(queue)
                memory_bytes = gpus.get_stack_bytes() if queue == "cuda" else math.inf
                yield self.scheduler.take_jobs(queue, worker_count, memory_bytes), pool

    def resize_pools(self) -> None:
        for queue in GPU_QUEUES:
            size = self._shrink_pool(queue)
            exclusion = gpus.build_node_exclusion(gpus.list_failed_nodes(self._with_stacks))
            self.pools[queue].grow_to(size, repeat(None), exclusion)

        # A CPU actor gets a core of a node with a quota only by being pinned to that node.
        pool, quotas = self.pools["cpu"], self._compute_core_quotas()
        if quotas != self._core_quotas:
            self._core_quotas = quotas
            pool.cancel_unplaced_actors()  # their selector is out of date
        spare_cores = pool.enforce_quotas(quotas)
        size = self._shrink_pool("cpu")
        pool.grow_to(size, spare_cores.elements())
        selector = gpus.CPU_LABEL_SELECTOR | gpus.build_node_exclusion(set(quotas))
        pool.grow_to(size, repeat(None), selector)

    def poll_results(self, timeout_seconds: float) -> list[tuple[Assignment, Response]]:
        """Wait for up to `timeout_seconds`, and return the assignments that ended."""
        pools = self.pools.values()
        calls = [call for pool in pools for call in (*pool.busy, *pool.pending)]
        ray.wait(calls, timeout=timeout_seconds)
        ready_calls = set(ray.wait(calls, num_returns=len(calls), timeout=0)[0])
        has_health_result = any(ready_calls & pool.pending.keys() for pool in pools)
        results = [result for pool in pools for result in pool.collect_results(ready_calls)]
        # A new worker's node may need a probe, and a failed worker may be pinned to a dead node.
        if has_health_result or time.monotonic() - self._refresh_time > POLL_SECONDS:
            self._refresh_nodes()
        causes = {response.cause for _, response in results if isinstance(response, Failure)}
        if FailureCause.LOST_WORKER in causes:
            for pool in pools:
                pool.check_idle_actors()
        return results

    def shutdown_pools(self) -> None:
        for pool in self.pools.values():
            pool.kill_actors()

    def _refresh_nodes(self) -> None:
        previous_ids, self._nodes = self._nodes.keys(), list_nodes(self._with_stacks)
        if self._uses_gpus and self._nodes.keys() != previous_ids:
            self._probe_new_nodes()
        self._refresh_time = time.monotonic()

    def _probe_new_nodes(self) -> None:
        has_failed = gpus.probe_new_gpus(self._requested_device)
        if self._with_stacks:
            has_failed |= gpus.probe_new_stacks(self._requested_device, self.resources.gpu_share)
        if has_failed:
            if not (usable_gpus := gpus.count_usable_gpus(self._with_stacks)):
                self.shutdown_pools()
                raise ExecutorLostError
            for node_id, node in self._nodes.items():
                self._nodes[node_id] = node._replace(gpu_count=usable_gpus.get(node_id, 0))
            for queue in GPU_QUEUES:  # the replacements exclude the nodes that failed
                self.pools[queue].shrink_to(0, min_idle_seconds=0)

    def _shrink_pool(self, queue: str) -> float:
        """Shrink the pool of `queue` towards its demand, and return the size that meets it."""
        pool = self.pools[queue]
        size = min(len(pool.busy) + self._compute_demand(queue), self.resources.max_workers)
        pool.shrink_to(size, 0 if self._should_drain(queue) else IDLE_TIMEOUT_SECONDS)
        return size

    def _compute_demand(self, queue: str) -> int:
        """Count the workers for the ready jobs. Only a full stack is worth starting a node."""
        ready_queue = self.scheduler.queues[queue]
        job_count, stack_count = len(ready_queue), ready_queue.count_stacks()
        if queue != WHOLE_GPU and not self._has_gpus():
            movable_count = self.scheduler.count_movable_jobs()
            if queue == "cpu":
                job_count += movable_count
                stack_count += 0 if self._expects_gpus else movable_count
            elif not self._expects_gpus and job_count == movable_count:
                return 0
        if self._should_drain(queue):
            return 0
        return max(stack_count, min(job_count, self._count_free_slots(queue)))

    def _count_free_slots(self, queue: str) -> int:
        """Count the workers of `queue` that are not busy, including those that could start."""
        pool, nodes = self.pools[queue], self._nodes.items()
        if queue == "cpu":
            slot_count = sum(self._core_quotas.get(id_, node.core_count) for id_, node in nodes)
        else:
            workers_per_gpu = self.resources.workers_per_gpu if queue == "cuda" else 1
            slot_count = sum(min(n.core_count, workers_per_gpu * n.gpu_count) for _, n in nodes)
        return int(min(slot_count, self.resources.max_workers)) - len(pool.busy)

    def _compute_core_quotas(self) -> dict[str, int]:
        """Return the cores that CPU workers may use, for each node on which that is not all."""
        gpu_pools = [self.pools[queue] for queue in GPU_QUEUES]
        gpu_worker_count = sum(map(len, gpu_pools))
        gpu_worker_nodes = sum((pool.count_actors_by_node() for pool in gpu_pools), Counter[str]())
        quotas = {}
        for node_id, node in self._nodes.items():
            reserved_count = min(self.resources.workers_per_gpu * node.gpu_count, gpu_worker_count)
            if node.is_for_gpu_work and node_id not in gpu_worker_nodes:
                quotas[node_id] = 0  # so that the autoscaler can remove the node
            elif reserved_count or node.is_for_gpu_work:
                quotas[node_id] = max(node.core_count - reserved_count, 0)
        return quotas

    def _has_gpus(self) -> bool:
        return any(node.gpu_count for node in self._nodes.values())

    def count_busy_actors(self) -> int:
        return sum(len(pool.busy) for pool in self.pools.values())

    def _should_drain(self, queue: str) -> bool:
        """Return whether the workers of `queue` share GPUs while a job waits for a whole GPU."""
        return queue == "cuda" and bool(self.scheduler.queues[WHOLE_GPU])
