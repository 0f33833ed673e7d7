"""Lets stock verl run on a CPU, for tests. verl loads it through VERL_USE_EXTERNAL_MODULES."""

import contextlib
import importlib
import types

import torch
from verl.plugin.platform.platform_base import PlatformBase
from verl.plugin.platform.platform_manager import PlatformRegistry, set_platform


def returning(value):
    return lambda *_, **__: value


DEVICE = types.SimpleNamespace(
    is_available=returning(False),
    device_count=returning(1),
    mem_get_info=returning((1, 1)),
    get_rng_state=torch.get_rng_state,
    set_rng_state=torch.set_rng_state,
    **dict.fromkeys(("set_device", "synchronize", "empty_cache", "ipc_collect"), returning(None)),
    **{f"{peak}memory_{kind}": returning(0) for peak in ("", "max_") for kind in ("allocated", "reserved")},
)


@PlatformRegistry.register(platform="cpu")
class Cpu(PlatformBase):
    """Ray is told of GPUs that are not there, so that verl places its workers as usual."""

    device_name = vendor_name = "cpu"
    device_module = DEVICE
    set_device = synchronize = set_allocator_settings = empty_cache = returning(None)
    profiler_start = profiler_stop = cudart = returning(None)
    is_available, is_ipc_supported = returning(True), returning(False)
    current_device, device_count, get_device_capability = returning("cpu"), returning(1), returning((None, None))
    communication_backend_name, visible_devices_envvar = returning("gloo"), returning("CUDA_VISIBLE_DEVICES")
    ray_resource_name, ray_noset_envvars = returning("GPU"), returning([])
    nvtx_range = returning(contextlib.nullcontext())
    manual_seed = manual_seed_all = staticmethod(torch.manual_seed)

    def ray_resource_options(self, num_gpus):
        return {"num_gpus": num_gpus}


def use_gloo():
    """verl names a backend that torch rejects, and always pins the reference."""
    join = torch.distributed.init_process_group
    torch.distributed.init_process_group = lambda backend=None, **options: join("gloo", **options)
    torch.Tensor.pin_memory = lambda self, *_, **__: self


def forbid_cudnn_attention():
    """Fail in any process where a GPU could choose cuDNN's attention."""
    attend = torch.nn.functional.scaled_dot_product_attention

    def checked(*arguments, **options):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        return attend(*arguments, **options)

    torch.nn.functional.scaled_dot_product_attention = checked


def register_rollout():
    from verl.workers.rollout.base import _ROLLOUT_REGISTRY
    from verl.workers.rollout.replica import RolloutReplicaRegistry

    _ROLLOUT_REGISTRY["cpu", "async"] = "cpu_rollout.Adapter"
    RolloutReplicaRegistry.register("cpu", lambda: importlib.import_module("cpu_rollout").Replica)


set_platform(Cpu())
use_gloo()
forbid_cudnn_attention()
register_rollout()
