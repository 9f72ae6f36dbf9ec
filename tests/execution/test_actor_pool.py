"""`ActorPool` with real Ray actors.

The tests run in one subprocess, because `connect_to_ray` must precede the import of Ray and sets
environment variables. For the same reason, modules that import Ray are imported in functions.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import repeat
from unittest.mock import patch

import psutil
import pytest

from harness.errors import UserError
from harness.execution.connection import connect_to_ray
from harness.execution.executors import Executor
from harness.execution.resources import Resources
from harness.execution.scheduler import Assignment
from harness.execution.worker import FailureCause
from harness.jobs.job import JobResult
from tests.support.helpers import wait_until

CORE_COUNT = 2
UNKNOWN_NODE_ID = "ab" * 28

_test_bodies = {}  # by name
_connection = ExitStack()


def open_connection():
    resources = Resources(workers=CORE_COUNT)
    _connection.enter_context(connect_to_ray(resources, abort=lambda _: os._exit(2)))


def close_connection():
    _connection.close()


@pytest.fixture(scope="module")
def ray_process():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        executor.submit(open_connection).result()
        yield executor
        executor.submit(close_connection).result()


def run_in_ray_process(test_body):
    """Make a test that calls `test_body` in the subprocess, with an empty CPU pool."""
    _test_bodies[test_body.__name__] = test_body
    return lambda ray_process: ray_process.submit(call_test_body, test_body.__name__).result()


def call_test_body(name):
    from harness.execution.actor_pool import ActorPool

    pool = ActorPool(gpus_per_actor=0)
    try:
        _test_bodies[name](pool)
    except pytest.fail.Exception as error:  # which cannot be pickled
        raise AssertionError(str(error)) from None
    finally:
        pool.kill_actors()


def poll_pool(pool, condition):
    """Collect results until `condition()` is true, and return the responses."""
    import ray

    responses = []

    def poll_once():
        calls = [*pool.pending, *pool.busy]
        ready_calls, _ = ray.wait(calls, num_returns=len(calls), timeout=0)
        responses.extend(response for _, response in pool.collect_results(set(ready_calls)))
        return condition()

    wait_until(poll_once)
    return responses


def start_actors(pool, count):
    pool.grow_to(count, repeat(None))
    poll_pool(pool, lambda: len(pool.idle) == count)


def submit_job(pool, bound_job, timeout_seconds):
    pool.submit_jobs(Assignment(["job"], Executor.CPU), lambda: [bound_job], timeout_seconds)


def run_job(pool, bound_job, timeout_seconds=120):
    submit_job(pool, bound_job, timeout_seconds)
    (response,) = poll_pool(pool, lambda: not pool.busy)
    return response


def get_actor_process(pool):
    """Return the process of the actor that runs the next job."""
    (success,) = run_job(pool, lambda _: JobResult(os.getpid(), {}))
    return psutil.Process(success.result.output)


def wait_for_exit(process):
    wait_until(lambda: not process.is_running())


@run_in_ray_process
def test_pool_reuses_actors_and_shrinks_by_pending_then_idle_ones(pool):
    pool.grow_to(CORE_COUNT + 1, repeat(None))
    pool.grow_to(CORE_COUNT + 1, repeat(None))
    poll_pool(pool, lambda: len(pool.idle) == CORE_COUNT)
    assert len(pool.pending) == 1  # no core is free for it
    process = get_actor_process(pool)
    assert get_actor_process(pool) == process

    submit_job(pool, lambda _: time.sleep(600), timeout_seconds=600)
    pool.shrink_to(0, min_idle_seconds=600)
    assert (len(pool.pending), len(pool.idle), len(pool.busy)) == (0, 1, 1)
    pool.shrink_to(0, min_idle_seconds=0)
    assert len(pool) == len(pool.busy) == 1
    assert process.is_running()

    pool.kill_actors()
    assert len(pool) == 0
    wait_for_exit(process)


@run_in_ray_process
def test_pool_grows_only_on_the_given_nodes_and_limits_pending_actors(pool):
    pool.grow_to(5, [UNKNOWN_NODE_ID] * 2)
    assert pool.count_actors_by_node() == {UNKNOWN_NODE_ID: 2}
    with patch("harness.execution.actor_pool.MAX_PENDING_ACTORS", 3):
        pool.grow_to(float("inf"), repeat(UNKNOWN_NODE_ID))
    assert len(pool) == 3
    assert pool.enforce_quotas({UNKNOWN_NODE_ID: 1, "other": 2}) == {"other": 2}
    assert len(pool) == 1


@run_in_ray_process
def test_pool_kills_the_actor_of_a_job_that_times_out(pool):
    start_actors(pool, 1)
    process = get_actor_process(pool)
    failure = run_job(pool, lambda _: time.sleep(600), timeout_seconds=0.06)
    assert failure.cause is FailureCause.JOB_ERROR
    assert "time limit of 0.001 minutes" in failure.error
    assert len(pool) == 0
    wait_for_exit(process)


@run_in_ray_process
def test_pool_reports_a_lost_busy_actor_and_drops_a_lost_idle_one(pool):
    start_actors(pool, 2)
    assert run_job(pool, lambda _: os._exit(1)).cause is FailureCause.LOST_WORKER
    assert len(pool) == 1

    (process := get_actor_process(pool)).kill()
    wait_for_exit(process)
    pool.check_idle_actors()
    assert poll_pool(pool, lambda: not pool.pending) == []
    assert len(pool) == 0


@run_in_ray_process
def test_pool_rejects_an_actor_with_a_different_source_hash(pool):
    with (
        patch("harness.execution.actor_pool.hash_worker_source", return_value="different"),
        pytest.raises(UserError, match="other harness code"),
    ):
        start_actors(pool, 1)
    assert not pool.idle


@run_in_ray_process
def test_pool_raises_after_max_failed_starts(pool):
    from harness.execution.actor_pool import MAX_FAILED_STARTS

    def fail_start():
        pool.grow_to(1, [UNKNOWN_NODE_ID])
        poll_pool(pool, lambda: not pool.pending)

    for _ in range(MAX_FAILED_STARTS - 1):
        fail_start()
    with pytest.raises(UserError, match="no worker starts"):
        fail_start()
