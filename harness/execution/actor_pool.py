"""A pool of long-lived Ray actors with equal resources, each running a job or stack at a time.

Ray's retries are disabled, because the scheduler counts attempts. An actor that no node has
capacity for stays pending. It starts when a node joins and meanwhile signals demand to the
autoscaler. Unlike an explicit resource request, that demand ends when the driver exits.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import UserError
from harness.execution.scheduler import Assignment
from harness.execution.worker import (
    SOURCE_MISMATCH_MESSAGE,
    Failure,
    FailureCause,
    JobLoader,
    Response,
    Worker,
    hash_worker_source,
)

logger = logging.getLogger(__name__)

MAX_PENDING_ACTORS = 256
MAX_FAILED_STARTS = 10  # polls in which actors failed to start, since one last started

type CallRef = ray.ObjectRef[Any]  # the future result of an actor method


class Actor(NamedTuple):
    handle: Any
    node_id: str | None  # None until an actor that is not pinned to a node has started


class IdleActor(NamedTuple):
    actor: Actor
    idle_since: float


class BusyActor(NamedTuple):
    actor: Actor
    assignment: Assignment
    start_time: float
    timeout_seconds: float


class ActorPool:
    """Each actor is pending until it passes a health check, and then either idle or busy."""

    def __init__(self, gpus_per_actor: float) -> None:
        self.pending: dict[CallRef, Actor] = {}  # by health check
        self.idle: list[IdleActor] = []  # the longest idle first
        self.busy: dict[CallRef, BusyActor] = {}
        self._actor_class: Any = ray.remote(num_cpus=1, num_gpus=gpus_per_actor)(Worker)
        self._failed_start_count = 0

    def __len__(self) -> int:
        return len(self.pending) + len(self.idle) + len(self.busy)

    def count_actors_by_node(self) -> Counter[str]:
        """Count the actors that have started or are pinned, by node id."""
        started_actors = [entry.actor for entry in self.idle] + [
            b.actor for b in self.busy.values()
        ]
        actors = (*self.pending.values(), *started_actors)
        return Counter(actor.node_id for actor in actors if actor.node_id)

    def grow_to(
        self, size: float, node_ids: Iterable[str | None], selector: Mapping[str, str] = {}
    ) -> None:
        """Start an actor on each of `node_ids` until the pool has `size`.

        None is any node whose labels match `selector`.
        """
        capacity = min(size - len(self), MAX_PENDING_ACTORS - len(self.pending))
        for node_id in islice(node_ids, max(int(capacity), 0)):
            strategy = NodeAffinitySchedulingStrategy(node_id, soft=False) if node_id else "DEFAULT"
            options = {"scheduling_strategy": strategy, "label_selector": dict(selector)}
            self._send_health_check(Actor(self._actor_class.options(**options).remote(), node_id))

    def cancel_unplaced_actors(self) -> None:
        for call, actor in list(self.pending.items()):
            if not actor.node_id:
                ray.kill(self.pending.pop(call).handle)

    def enforce_quotas(self, quotas: Mapping[str, int]) -> Counter[str]:
        """Kill pending and idle actors above `quotas`, and return the unused quota by node id."""
        if not quotas:
            return Counter()
        unused = Counter(quotas)
        unused.subtract({k: v for k, v in self.count_actors_by_node().items() if k in quotas})

        def evict_actor(actor: Actor) -> bool:
            if not actor.node_id or unused[actor.node_id] >= 0:
                return False
            unused[actor.node_id] += 1
            ray.kill(actor.handle)
            return True

        self.pending = {call: a for call, a in self.pending.items() if not evict_actor(a)}
        self.idle = [entry for entry in self.idle if not evict_actor(entry.actor)]
        return +unused  # only the positive counts

    def shrink_to(self, size: float, min_idle_seconds: float) -> None:
        """Kill pending actors, then those idle for `min_idle_seconds`, down to `size`."""
        while len(self) > size and self.pending:
            _, actor = self.pending.popitem()
            ray.kill(actor.handle)
        while len(self) > size and self.idle:
            if time.monotonic() - self.idle[0].idle_since < min_idle_seconds:
                break
            ray.kill(self.idle.pop(0).actor.handle)

    def kill_actors(self) -> None:
        self.shrink_to(0, min_idle_seconds=0)
        while self.busy:
            _, entry = self.busy.popitem()
            ray.kill(entry.actor.handle)

    def submit_jobs(
        self, assignment: Assignment, load_jobs: JobLoader, timeout_seconds: float
    ) -> None:
        actor = self.idle.pop().actor
        call = actor.handle.run_jobs.remote(load_jobs, assignment.executor)
        self.busy[call] = BusyActor(actor, assignment, time.monotonic(), timeout_seconds)

    def collect_results(self, ready_calls: set[CallRef]) -> Iterator[tuple[Assignment, Response]]:
        """Yield each assignment that is in `ready_calls` or has timed out, with its response."""
        self._process_health_checks(ready_calls & self.pending.keys())
        for call, entry in list(self.busy.items()):
            if call in ready_calls:
                response = _get_response(call)
            elif time.monotonic() - entry.start_time > entry.timeout_seconds:
                minutes = entry.timeout_seconds / 60
                response = Failure(
                    f"the job exceeded its time limit of {minutes:.3g} minutes; see --time-limit"
                )
            else:
                continue
            del self.busy[call]
            if isinstance(response, Failure):  # it may hang, hold memory, or have a broken GPU
                job_ids = " ".join(entry.assignment.job_ids)
                logger.debug("the worker of the jobs %s failed: %s", job_ids, response.error)
                ray.kill(entry.actor.handle)
            else:
                self.idle.append(IdleActor(entry.actor, time.monotonic()))
            yield entry.assignment, response

    def check_idle_actors(self) -> None:
        """Repeat the health checks, so that an actor on a dead node consumes no job's attempt."""
        while self.idle:
            self._send_health_check(self.idle.pop().actor)

    def _send_health_check(self, actor: Actor) -> None:
        self.pending[actor.handle.check_health.remote()] = actor

    def _process_health_checks(self, calls: set[CallRef]) -> None:
        last_error, previous_idle_count = None, len(self.idle)
        for call in calls:
            actor = self.pending.pop(call)
            try:
                source_hash, node_id = ray.get(call)
                if source_hash != hash_worker_source():
                    raise UserError(SOURCE_MISMATCH_MESSAGE)
                self.idle.append(IdleActor(Actor(actor.handle, node_id), time.monotonic()))
            except RayError as error:
                ray.kill(actor.handle)
                last_error = error
        if len(self.idle) > previous_idle_count:
            self._failed_start_count = 0
        elif last_error:
            self._failed_start_count += 1
        if self._failed_start_count >= MAX_FAILED_STARTS:
            raise UserError(f"no worker starts; is harness installed on every node? {last_error}")


def _get_response(call: CallRef) -> Response:
    try:
        return ray.get(call)
    except RayError as error:
        message = f"{error}\nIts worker died: its node was lost, or it ran out of memory."
        return Failure(message, FailureCause.LOST_WORKER)
