"""Find the nodes with GPUs that torch can use, and those among them that train stacks correctly.

Ray also counts Apple's GPUs, those that torch has no kernels for, and those whose driver is too
old. So a task runs a CUDA operation on each node with GPUs, once. Before a node gets a stack,
another task compares a small stack with the CPU.
"""

import logging
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import UserError
from harness.execution.worker import GPU_OUT_OF_MEMORY
from harness.formatting import get_last_line

logger = logging.getLogger(__name__)

PROBE_TIMEOUT_SECONDS = 600  # importing torch and compiling the kernels can take minutes
# The label of the nodes that the autoscaler starts only for GPU work.
NODE_TYPE_LABEL, GPU_NODE_TYPE = "harness/node-type", "gpu"
CPU_LABEL_SELECTOR = {NODE_TYPE_LABEL: f"!{GPU_NODE_TYPE}"}


class ProbeResult(NamedTuple):
    error: str | None = None
    stack_bytes: float = math.inf  # the memory for the jobs of one worker's stack


_cuda_results: dict[str, ProbeResult] = {}  # by node id
_stack_results: dict[str, ProbeResult] = {}


def probe_new_gpus(requested_device: str) -> bool:
    """Run a CUDA operation on the nodes that have not had one, and return whether any failed."""
    errors = _probe_new_nodes(probe_gpus, _cuda_results)
    has_gpus = bool(count_usable_gpus())
    for host, error in errors:
        reason = f"torch cannot use the GPUs of {host} ({error})"
        if requested_device == "cuda" and not has_gpus:
            raise UserError(
                f"the study runs on cuda, and {reason}; --device cpu retrains the jobs on the CPU"
            )
        logger.warning("%s; %s", reason, "using the other GPUs" if has_gpus else "running on CPUs")
    return bool(errors)


def probe_new_stacks(requested_device: str, gpu_share: float) -> bool:
    """Check a stack on the usable nodes that have not had one, and return whether any failed."""
    errors = _probe_new_nodes(partial(probe_stacks, gpu_share=gpu_share), _stack_results)
    fallback = "running on CPUs" if requested_device == "auto" else "running without stacks"
    for host, error in errors:
        action = "using the other GPUs" if count_usable_gpus(with_stacks=True) else fallback
        logger.warning("the GPUs of %s failed the stack check (%s); %s", host, error, action)
    return bool(errors)


def list_failed_nodes(with_stacks: bool = False) -> set[str]:
    """Return the ids of the nodes that failed the CUDA probe or, if `with_stacks`, either probe."""
    results = [*_cuda_results.items(), *(_stack_results.items() if with_stacks else ())]
    return {node_id for node_id, result in results if result.error}


def count_usable_gpus(with_stacks: bool = False) -> dict[str, int]:
    """Count the GPUs by node id. A node that has not been probed yet counts as usable."""
    failed_ids, nodes = list_failed_nodes(with_stacks), _list_gpu_nodes().items()
    return {id_: int(node["Resources"]["GPU"]) for id_, node in nodes if id_ not in failed_ids}


def get_stack_bytes() -> float:
    """Return the memory that a worker's stack can use on every node that passed the check."""
    return min((result.stack_bytes for result in _stack_results.values()), default=math.inf)


def build_node_exclusion(node_ids: set[str]) -> dict[str, str]:
    """Return a label selector. It is a deny list, so that nodes that join are allowed."""
    return {"ray.io/node-id": f"!in({','.join(sorted(node_ids))})"} if node_ids else {}


def probe_gpus(gpu_count: int) -> ProbeResult:
    """Run a CUDA operation on each GPU of this node."""
    from harness.training.devices import find_cuda_error  # the driver must not import torch

    for index in range(gpu_count):
        # Other processes may hold all the memory of a working GPU.
        if (error := find_cuda_error(f"cuda:{index}")) and not GPU_OUT_OF_MEMORY.search(error):
            return ProbeResult(f"cuda:{index}: {error}")
    return ProbeResult()


def probe_stacks(gpu_count: int, gpu_share: float) -> ProbeResult:
    """Compare a small stack on each GPU of this node with the CPU, and measure the free memory."""
    import torch

    from harness.jobs.stacks import STACK_OVERHEAD_BYTES
    from harness.training.stack_check import find_stack_error

    free_bytes = min(torch.cuda.mem_get_info(index)[0] for index in range(gpu_count))
    for index in range(gpu_count):
        with torch.cuda.device(index):  # Triton launches its kernels on the current device
            if error := find_stack_error("cuda"):
                return ProbeResult(f"cuda:{index}: {error}")
    return ProbeResult(stack_bytes=gpu_share * free_bytes - STACK_OVERHEAD_BYTES)


def _list_gpu_nodes() -> dict[str, Any]:
    return {n["NodeID"]: n for n in ray.nodes() if n["Alive"] and n["Resources"].get("GPU")}


def _probe_new_nodes(
    probe: Callable[[int], ProbeResult], results: dict[str, ProbeResult]
) -> list[tuple[str, str]]:
    """Add the usable nodes that `results` lacks, and return the host and error of each failure."""
    gpu_counts = {id_: count for id_, count in count_usable_gpus().items() if id_ not in results}
    if not gpu_counts:
        return []
    # A task that requests no resources starts on a busy node too, and sees all of its GPUs.
    # With max_calls=1 its process exits, which frees the CUDA contexts.
    task: Any = ray.remote(num_cpus=0, max_calls=1, max_retries=1)(_call_probe)
    logger.debug("probing the GPUs of the nodes %s", ", ".join(gpu_counts))
    calls = {
        id_: task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(id_, soft=False)
        ).remote(probe, gpu_count)
        for id_, gpu_count in gpu_counts.items()
    }
    ray.wait(list(calls.values()), num_returns=len(calls), timeout=PROBE_TIMEOUT_SECONDS)
    errors = []
    for id_, node in _list_gpu_nodes().items():  # without nodes that died during the probe
        if id_ in calls:
            results[id_] = _get_probe_result(calls[id_])
            if error := results[id_].error:
                errors.append((node["NodeManagerHostname"], error))
    return errors


def _call_probe(probe: Callable[[int], ProbeResult], gpu_count: int) -> ProbeResult:
    return probe(gpu_count)


def _get_probe_result(call: ray.ObjectRef[ProbeResult]) -> ProbeResult:
    try:
        return ray.get(call, timeout=0)
    except TimeoutError:
        ray.cancel(call, force=True)
        return ProbeResult(f"the probe did not finish in {PROBE_TIMEOUT_SECONDS} seconds")
    except RayError as error:
        return ProbeResult(get_last_line(str(error)))
