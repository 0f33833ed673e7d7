"""A program that runs verl's SFT trainer on a Ray cluster, with two settings that its command line lacks."""

from functools import partial, partialmethod

import ray
from verl.single_controller.ray import RayResourcePool
from verl.trainer.sft_trainer_ray import main

from qrl_plugins.trainers.verl.config import patching_environment
from qrl_plugins.trainers.verl.machines import CPUS_PER_GPU

if __name__ == "__main__":
    ray.init = partial(ray.init, runtime_env={"env_vars": patching_environment()})
    # Otherwise it waits for ten CPUs beside each GPU.
    RayResourcePool.__init__ = partialmethod(RayResourcePool.__init__, max_colocate_count=CPUS_PER_GPU)
    main()
