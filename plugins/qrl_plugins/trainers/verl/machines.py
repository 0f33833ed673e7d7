"""Checking that this machine, or a Ray cluster, has the CPUs and GPUs that verl will reserve."""

import json
import subprocess
import sys

from qrl.api import UserError
from qrl_plugins.trainers.verl.options import VerlOptions

CPUS_PER_GPU = 3
CLUSTER_SECONDS = 60
_LIST_NODES = """
import json, sys, ray
ray.init(sys.argv[1])
print(json.dumps([node["Resources"] for node in ray.nodes() if node["Alive"]]))
"""


def cpus_needed(gpus: int) -> int:
    """The fewest CPUs on a Ray node. With fewer, verl may wait for them for ever.

    Besides those of the GPUs, TransferQueue's controller and a storage unit reserve one each, and Ray places the other
    actors only where one is free.
    """
    return CPUS_PER_GPU * gpus + 3


def require_machines(options: VerlOptions) -> None:
    import torch

    gpus, device = options.local_gpus(), options.override("trainer.device", "cuda")
    if options.ray_address:
        resource = "NPU" if device == "npu" else "GPU"
        _require_nodes([node for node in _cluster_nodes(options.ray_address) if node.get(resource, 0) >= gpus], options)
    elif device == "cuda" and gpus > (seen := torch.cuda.device_count()):
        if not seen:
            raise UserError("trainer: verl needs a GPU, and torch sees none. Use trainer=torch, or trainer.ray_address")
        raise UserError(f"trainer.gpus: the recipe asks for {gpus}, and torch sees {seen}. Add trainer.gpus={seen}")


def _require_nodes(nodes: list[dict[str, float]], options: VerlOptions) -> None:
    """`nodes` has the resources of each node that has enough GPUs."""
    gpus, cpus = options.local_gpus(), cpus_needed(options.local_gpus())
    asked = f"nodes={options.nodes} and gpus={gpus}"
    if len(nodes) < options.nodes:
        raise UserError(f"trainer: the recipe has {asked}, but {len(nodes)} of the cluster's nodes have that many GPUs")
    if (enough := sum(node.get("CPU", 0) >= cpus for node in nodes)) < options.nodes:
        raise UserError(
            f"trainer.ray_address: with {asked}, verl reserves {cpus} CPUs on each node, and {enough} of the cluster's"
            f" nodes have that many. Ray only counts them, so start each node with `ray start --num-cpus={cpus}`"
        )


def _cluster_nodes(address: str) -> list[dict[str, float]]:
    """Each live node's resources. Another process asks, since Ray retries for minutes and installs signal handlers."""
    try:
        asked = subprocess.run(
            [sys.executable, "-c", _LIST_NODES, address], capture_output=True, text=True, timeout=CLUSTER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"trainer.ray_address: no cluster answered at {address} in {CLUSTER_SECONDS} seconds") from None
    if asked.returncode:
        cause = asked.stderr.strip().rpartition("\n")[2]
        raise UserError(f"trainer.ray_address: cannot join the cluster at {address}: {cause}")
    nodes: list[dict[str, float]] = json.loads(next(line for line in asked.stdout.splitlines() if line[:2] == "[{"))
    return nodes
