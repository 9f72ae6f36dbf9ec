"""Query the executors, cores and GPUs that the cluster's nodes offer."""

import logging
from pathlib import Path
from typing import NamedTuple

import ray
import yaml

from harness.errors import UserError
from harness.execution import gpus
from harness.execution.executors import Executor
from harness.execution.resources import Resources

logger = logging.getLogger(__name__)

LAUNCHER_CONFIG_PATH = Path.home() / "ray_bootstrap_config.yaml"  # `ray up` writes it on the head


class Node(NamedTuple):
    core_count: int
    gpu_count: int  # without unusable GPUs
    is_for_gpu_work: bool  # whether the autoscaler should keep it only for GPU work


def list_nodes(with_stacks: bool) -> dict[str, Node]:
    """Return the live nodes by id. `with_stacks` is whether their GPUs must train stacks."""
    failed_ids = gpus.list_failed_nodes(with_stacks)
    return {
        node["NodeID"]: Node(
            core_count=int(node["Resources"].get("CPU", 0)),
            gpu_count=0 if node["NodeID"] in failed_ids else int(node["Resources"].get("GPU", 0)),
            is_for_gpu_work=node["Labels"].get(gpus.NODE_TYPE_LABEL) == gpus.GPU_NODE_TYPE,
        )
        for node in ray.nodes()
        if node["Alive"]
    }


def check_device(requested_device: str, resources: Resources) -> None:
    """Probe the GPUs, and raise `UserError` if `requested_device` is and will stay unavailable."""
    if requested_device != "cpu":
        gpus.probe_new_gpus(requested_device)
    if requested_device == "cuda" and not expects_gpus(resources):
        if not resources.address:
            raise UserError(
                "the study runs on cuda, and Ray finds no GPU;"
                " --device cpu retrains the jobs on the CPU"
            )
        logger.warning("the cluster has no GPU, so the study waits for one to join")


def expects_gpus(resources: Resources, with_stacks: bool = False) -> bool:
    """Return whether the cluster has usable GPUs, or else can start a type that has not failed."""
    if gpus.count_usable_gpus(with_stacks):
        return True
    has_failed = gpus.list_failed_nodes(with_stacks)
    return bool(resources.address) and not has_failed and _can_start_gpu_nodes()


def list_executors(
    requested_device: str, resources: Resources
) -> tuple[set[Executor], set[Executor]]:
    """Return the executors that are available, and those that only a joining GPU would add."""
    available, joinable = set[Executor](), set[Executor]()
    for executor in Executor:
        if requested_device not in ("auto", executor.device):
            continue
        if executor.device == "cpu" or expects_gpus(resources, executor.is_stacked):
            available.add(executor)
        elif gpus.count_usable_gpus():
            continue  # they have failed the stack check
        elif requested_device == "cuda":
            available.add(executor)
        elif resources.address:
            joinable.add(executor)
    return available, joinable


def _can_start_gpu_nodes() -> bool:
    if not LAUNCHER_CONFIG_PATH.exists():
        return False
    config = yaml.safe_load(LAUNCHER_CONFIG_PATH.read_bytes())
    return any(
        node_type.get("resources", {}).get("GPU") and node_type.get("max_workers", 1)
        for node_type in config.get("available_node_types", {}).values()
    )
