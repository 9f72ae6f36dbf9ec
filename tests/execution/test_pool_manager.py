"""`PoolManager` with a mock of Ray, in a subprocess so that no other test imports the mock."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import MagicMock, patch

from harness.execution.executors import Executor
from harness.execution.resources import Resources
from harness.execution.scheduler import Scheduler


class RayError(Exception):
    pass


def poll_after_node_death():
    """Let a GPU node die, and return the number of workers that were pinned to it meanwhile."""
    ray = MagicMock()
    ray.exceptions.RayError = RayError
    strategies = ray.util.scheduling_strategies
    modules = {"ray.exceptions": ray.exceptions, "ray.util.scheduling_strategies": strategies}
    sys.modules.update(modules, ray=ray)
    from harness.execution.pool_manager import PoolManager

    node = {"NodeID": "node", "Alive": True, "Resources": {"CPU": 2, "GPU": 1}, "Labels": {}}
    ray.nodes.return_value = [node]
    ray.remote()().options().remote().check_health.remote.side_effect = object  # a new reference
    scheduler = Scheduler(
        costs={"a": 1, "b": 1},
        dependencies={"a": [], "b": []},
        groups={"a": 0, "b": 1},
        group_executors={0: [Executor.CUDA], 1: [Executor.CPU]},
    )
    with patch.object(PoolManager, "_probe_new_nodes"), patch("time.monotonic", return_value=0):
        manager = PoolManager(Resources(address="auto"), scheduler, "auto")
        manager.resize_pools()
        node["Alive"], ray.get.side_effect = False, RayError
        pool = manager.pools["cpu"]
        ray.wait.side_effect = lambda *_, **__: (
            [call for call, actor in pool.pending.items() if actor.node_id],
            [],
        )
        for _ in range(20):
            manager.poll_results(timeout_seconds=0)
            manager.resize_pools()
    return strategies.NodeAffinitySchedulingStrategy.call_count


def test_workers_are_not_pinned_again_to_a_dead_node():
    """Each would fail at once, and ten such polls would end the run with "no worker starts"."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        assert executor.submit(poll_after_node_death).result() == 1
