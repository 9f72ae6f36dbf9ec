import random
from collections import Counter

import pytest

from harness.execution.executors import Executor
from harness.execution.responses import resolve_response
from harness.execution.scheduler import MAX_ATTEMPTS, WHOLE_GPU, Scheduler
from harness.execution.worker import Failure, FailureCause, Success
from harness.jobs.job import JobResult, StackShape

CPU, CPU_STACKED, CUDA, CUDA_STACKED = Executor
SHAPE = StackShape(key="model", step_count=20, memory_bytes=10)
SUCCESS = Success(JobResult(None, {}), seconds=12, environment={})


def build_scheduler(costs, dependencies=None, executor=CPU, shapes=None, stack_size=8):
    """Return a scheduler with one group. The jobs have `SHAPE`, unless `shapes` gives another."""
    return Scheduler(
        costs,
        dependencies={job: [] for job in costs} | (dependencies or {}),
        groups=dict.fromkeys(costs, 0),
        group_executors={0: [executor]},
        shapes=dict.fromkeys(costs, SHAPE) | (shapes or {}),
        max_stack_sizes={executor.device: stack_size},
    )


def make_costs(prefix, count, cost=1):
    return {f"{prefix}{index}": cost for index in range(count)}


def take_all_stacks(scheduler, queue, **limits):
    stacks = []
    while scheduler.queues[queue]:
        stacks.append(scheduler.take_jobs(queue, **limits).job_ids)
    return stacks


def test_scheduler_runs_the_critical_path_first():
    costs = {"tagger": 1, "small": 2, "large": 5, "cell": 9}
    scheduler = build_scheduler(costs, {"cell": ["tagger", "cached"]})
    assert take_all_stacks(scheduler, "cpu") == [["tagger"], ["large"], ["small"]]
    scheduler.finish_job("tagger")
    assert scheduler.take_jobs("cpu") == (["cell"], CPU)


def test_stack_has_one_key_and_similar_step_counts():
    shapes = {
        "similar": SHAPE._replace(step_count=30),
        "longer": SHAPE._replace(step_count=41),
        "other": SHAPE._replace(key="other model"),
    }
    costs = {"first": 4, "longer": 3, "other": 2, "similar": 1}
    scheduler = build_scheduler(costs, executor=CPU_STACKED, shapes=shapes)
    assert take_all_stacks(scheduler, "cpu") == [["first", "similar"], ["longer"], ["other"]]


@pytest.mark.parametrize(
    ("job_count", "memory_bytes", "expected_sizes"),
    [(8, 1000, [8]), (9, 1000, [5, 4]), (8, 39, [3, 3, 2]), (2, 5, [1, 1])],
)
def test_stacks_are_balanced_within_size_and_memory_limits(job_count, memory_bytes, expected_sizes):
    scheduler = build_scheduler(make_costs("job", job_count), executor=CUDA_STACKED)
    stacks = take_all_stacks(scheduler, "cuda", memory_bytes=memory_bytes)
    assert list(map(len, stacks)) == expected_sizes


def test_free_workers_get_equal_shares_of_the_cost():
    shapes = dict.fromkeys(make_costs("large", 30), SHAPE._replace(step_count=200))
    costs = make_costs("small", 100) | make_costs("large", 30, cost=10)
    scheduler = build_scheduler(costs, executor=CUDA_STACKED, shapes=shapes, stack_size=512)
    stacks = [scheduler.take_jobs("cuda", worker_count).job_ids for worker_count in (4, 3, 2, 1)]
    assert [sum(map(costs.get, stack)) for stack in stacks] == [100] * 4


@pytest.mark.parametrize(("blocks_a_job", "expected_first"), [(False, "small0"), (True, "early")])
def test_nearly_empty_stack_comes_last_unless_it_blocks_a_job(blocks_a_job, expected_first):
    late_costs = make_costs("late", 7, cost=10)
    costs = {"small0": 1, "early": 20} | late_costs
    dependencies = {job: ["early" if blocks_a_job else "small0"] for job in late_costs}
    shapes = {"small0": SHAPE._replace(step_count=1)}
    scheduler = build_scheduler(costs, dependencies, CUDA_STACKED, shapes)
    assert scheduler.take_jobs("cuda").job_ids == [expected_first]


def test_jobs_share_the_seconds_of_their_stack_and_diverge_alone():
    scheduler = build_scheduler({"a": 1, "b": 2, "c": 3}, executor=CPU_STACKED)
    job_ids, diverged = scheduler.take_jobs("cpu").job_ids, Failure("FloatingPointError")
    outcomes = resolve_response(scheduler, job_ids, [SUCCESS, diverged, SUCCESS])
    assert (outcomes["a"].seconds, outcomes["b"], outcomes["c"].seconds) == (2, diverged, 6)


@pytest.mark.parametrize(
    ("cause", "expected_queues"),
    [
        (FailureCause.JOB_ERROR, ["cuda"]),
        (FailureCause.LOST_WORKER, ["cuda"] * MAX_ATTEMPTS),
        (FailureCause.GPU_MEMORY, ["cuda", WHOLE_GPU]),
    ],
)
@pytest.mark.parametrize("executor", [CUDA, CUDA_STACKED])
def test_failing_job_is_isolated_and_retried_by_its_cause(executor, cause, expected_queues):
    scheduler = build_scheduler(make_costs("job", 64), executor=executor, stack_size=64)
    outcomes, queues_when_alone, call_count = {}, [], 0
    while not scheduler.is_done:
        queue = WHOLE_GPU if scheduler.queues[WHOLE_GPU] else "cuda"
        job_ids, assigned_executor = scheduler.take_jobs(queue)
        assert assigned_executor is executor
        call_count += 1
        queues_when_alone += [queue] * (job_ids == ["job7"])
        response = Failure("error", cause) if "job7" in job_ids else [SUCCESS] * len(job_ids)
        for job_id, outcome in resolve_response(scheduler, job_ids, response).items():
            outcomes[job_id] = type(outcome)
            (scheduler.fail_job if job_id == "job7" else scheduler.finish_job)(job_id)
    assert Counter(outcomes.values()) == {Success: 63, Failure: 1}
    assert queues_when_alone == expected_queues
    assert call_count - len(expected_queues) == (2 * 6 if executor.is_stacked else 63)


def test_cpus_take_only_the_groups_that_they_need_and_that_have_not_started():
    costs = {"a1": 9, "a2": 8, "b1": 7, "b2": 6, "c1": 5}
    scheduler = Scheduler(
        costs,
        dependencies=dict.fromkeys(costs, ()),
        groups={job: ord(job[0]) for job in costs},
        group_executors=dict.fromkeys(b"abc", (CUDA, CPU)),
    )
    assert scheduler.take_jobs("cuda") == (["a1"], CUDA)
    scheduler.move_groups_to_cpu(stack_count=1)
    assert take_all_stacks(scheduler, "cpu") == [["b1"], ["b2"]]
    assert take_all_stacks(scheduler, "cuda") == [["a2"], ["c1"]]


@pytest.mark.parametrize("seed", range(30))
def test_scheduler_ends_each_job_once_on_its_group_executor_and_fails_only_dependents(seed):
    rng = random.Random(seed)
    jobs = [str(i) for i in range(60)]
    dependencies = {
        job: rng.sample(jobs[:i], min(i, rng.choice([0, 0, 1, 2]))) for i, job in enumerate(jobs)
    }
    diverging_job, *crashing_jobs = failing_jobs = rng.sample(jobs, 3)
    groups = {job: rng.randrange(6) for job in jobs}
    choices = [[CPU], [CUDA_STACKED], [CUDA, CPU], [CUDA_STACKED, CPU], [CUDA_STACKED, CPU_STACKED]]
    group_executors = {group: rng.choice(choices) for group in range(6)}
    shapes = {job: StackShape(rng.choice("ab"), rng.randint(2, 7), 1) for job in jobs}
    stack_sizes = {"cpu": 3, "cuda": 5}
    costs = {job: rng.random() for job in jobs}
    scheduler = Scheduler(costs, dependencies, groups, group_executors, shapes, stack_sizes)

    running, finished, failed, used_executors = [], [], [], {}
    while not scheduler.is_done:
        scheduler.move_groups_to_cpu(stack_count=rng.randrange(2))
        for device in stack_sizes:
            if scheduler.queues[device] and (not running or rng.random() < 0.5):
                job_ids, executor = scheduler.take_jobs(device, worker_count=rng.randint(1, 2))
                running.append(job_ids)
                assert executor.device == device
                assert len(job_ids) <= (stack_sizes[device] if executor.is_stacked else 1)
                assert len({shapes[job].key for job in job_ids}) == 1
                for job in job_ids:
                    assert set(dependencies[job]) <= set(finished)
                    assert executor in group_executors[groups[job]]
                    assert used_executors.setdefault(groups[job], executor) is executor
        job_ids = running.pop(rng.randrange(len(running)))
        response = [Failure("diverged") if job == diverging_job else SUCCESS for job in job_ids]
        if not set(job_ids).isdisjoint(crashing_jobs):
            response = Failure("died", FailureCause.LOST_WORKER)
        for job, outcome in resolve_response(scheduler, job_ids, response).items():
            if isinstance(outcome, Failure):
                failed += [job, *scheduler.fail_job(job)]
            else:
                scheduler.finish_job(job)
                finished.append(job)

    def is_expected_to_fail(job):
        return job in failing_jobs or any(map(is_expected_to_fail, dependencies[job]))

    assert sorted(finished + failed) == sorted(jobs)
    assert set(failed) == set(filter(is_expected_to_fail, jobs))
