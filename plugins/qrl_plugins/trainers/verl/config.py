"""Translating a job and the trainer's options into verl's command line."""

import json
import math
import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qrl.api import Lora, RlJob, SftJob, UserError
from qrl_plugins.trainers.verl.files import Files
from qrl_plugins.trainers.verl.machines import cpus_needed
from qrl_plugins.trainers.verl.options import VerlOptions, flatten

WORKERS, PATCHES, MERGER, CLUSTER_SFT = (
    f"qrl_plugins.trainers.verl.{module}" for module in ("workers", "patches", "merger", "cluster_sft")
)
ENDPOINT_VARIABLE = "QRL_VERL_ENDPOINT"
"""The environment variable that tells verl's workers where the endpoint file is."""
ACTOR, MODEL, ROLLOUT = (f"actor_rollout_ref.{part}" for part in ("actor", "model", "rollout"))
VLLM_SHARE = f"{ROLLOUT}.gpu_memory_utilization"
PLAIN_HEADS = ("llama", "mistral", "phi3", "qwen2", "qwen3", "qwen3_moe")
"""Architectures whose logits are one matrix product, with no bias, scale or cap."""
SFT_SAVES = 4
SPARE_CPUS = 8
"""What a local Ray is told that it has beyond verl's needs, for overrides that reserve more."""
# A user may not override these keys, because qrl relies on them to score samples, count steps and find files.
_RESERVED = (
    "data.train_files data.val_files data.train_batch_size data.gen_batch_size data.custom_cls "
    "trainer.default_local_dir trainer.total_training_steps trainer.save_freq trainer.test_freq "
    f"trainer.val_before_train trainer.nnodes trainer.n_gpus_per_node trainer.use_v1 trainer.v1.trainer_mode "
    f"{ROLLOUT}.n {ROLLOUT}.val_kwargs.n {ROLLOUT}.agent.default_agent_loop {MODEL}.path model.path "
    "reward.custom_reward_function custom_reward_function algorithm.filter_groups"
)


def command(
    job: RlJob | SftJob, options: VerlOptions, fitted: Mapping[str, Any] | None = None, check: bool = False
) -> list[str]:
    """The command that runs `job`.

    `fitted` has the settings that follow from the job's model, which does not exist yet when a run is planned. With
    `check`, a key that verl does not know is refused, if verl is installed.
    """
    if options.nodes > 1 and not options.ray_address:
        raise UserError(f"trainer.nodes: {options.nodes} nodes need trainer.ray_address")
    if isinstance(job, RlJob):
        name, given, key = "ppo_trainer", options.overrides, "overrides"
        program, own = ["verl.trainer.main_ppo"], _rl_settings(job, options)
    else:
        name, given, key = "sft_trainer_engine", options.sft_overrides, "sft_overrides"
        local = [
            "torch.distributed.run",
            "--standalone",
            "--local-addr=127.0.0.1",
            f"--nproc-per-node={options.local_gpus()}",
        ]
        program = [CLUSTER_SFT] if options.ray_address else [*local, "-m", "verl.trainer.sft_trainer"]
        own = _sft_settings(job, options)
    passed = dict(flatten(given))
    for setting in passed:
        if any(f"{setting.lstrip('+')}.".startswith(f"{reserved}.") for reserved in _RESERVED.split()):
            raise UserError(f"trainer.{key}: qrl sets {setting} itself, from the recipe")
    settings = _common(job, options) | own | dict(fitted or {}) | passed
    if "file" not in settings["trainer.logger"]:
        settings["trainer.logger"] = [*settings["trainer.logger"], "file"]
    arguments = [
        f"{setting}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        for setting, value in settings.items()
    ]
    if check and (spec := find_spec("verl")) and spec.origin:
        _compose(Path(spec.origin).parent / "trainer/config", name, arguments, key)
    return [sys.executable, "-m", *program, *arguments]


def patching_environment() -> dict[str, str]:
    """The environment in which verl imports qrl's patches, after any modules that the user has it import."""
    variable = "VERL_USE_EXTERNAL_MODULES"
    modules = dict.fromkeys(filter(None, [*os.environ.get(variable, "").split(","), PATCHES]))
    return {variable: ",".join(modules)}


def can_fuse_head(config: Any, lora: Lora | None) -> bool:
    """Whether verl's fused head, which never holds a whole batch's logits, is right for a model.

    It multiplies by the head's weight alone, and would silently ignore an adapter or anything else in the logits.
    """
    return config.model_type in PLAIN_HEADS and not (lora and "lm_head" in (lora.modules or ()))


def head_settings(config: Any, lora: Lora | None, prefix: str) -> dict[str, Any]:
    return {
        f"{prefix}.use_fused_kernels": can_fuse_head(config, lora),
        f"{prefix}.fused_kernel_options.impl_backend": "torch",
    }


def _compose(folder: Path, name: str, arguments: list[str], key: str) -> None:
    import hydra

    try:
        with hydra.initialize_config_dir(str(folder), version_base=None):
            hydra.compose(name, arguments)
    except hydra.errors.HydraException as error:
        raise UserError(f"trainer.{key}: {error}") from error


def _common(job: RlJob | SftJob, options: VerlOptions) -> dict[str, Any]:
    files = Files(job.checkpoint)
    return {
        "data.train_files": str(files.train),
        "trainer.default_local_dir": str(files.checkpoints),
        "trainer.total_training_steps": job.steps(),
        "trainer.total_epochs": job.steps(),
        "trainer.nnodes": options.nodes,
        "trainer.n_gpus_per_node": options.local_gpus(),
        "trainer.logger": ["console"],
        "trainer.project_name": "qrl",
        "trainer.experiment_name": files.folder.name,
    }


def _model(job: RlJob | SftJob, options: VerlOptions, prefix: str) -> dict[str, Any]:
    """One model's settings. FlashAttention has to be compiled, so where it is absent, SDPA runs on padded batches."""
    settings: dict[str, Any] = {
        f"{prefix}.path": job.model,
        f"{prefix}.enable_gradient_checkpointing": options.gradient_checkpointing,
    }
    if lora := job.training.lora if isinstance(job, RlJob) else job.lora:
        if lora.alpha % 1:
            raise UserError(f"train.lora.alpha: verl takes a whole number, not {lora.alpha}")
        settings |= {f"{prefix}.lora_rank": lora.rank, f"{prefix}.lora_alpha": int(lora.alpha)}
        settings[f"{prefix}.target_modules"] = lora.modules or "all-linear"
    if not find_spec("flash_attn"):
        settings[f"{prefix}.use_remove_padding"] = False
        settings[f"+{prefix}.override_config.attn_implementation"] = "sdpa"
    return settings


def _token_budget(job: RlJob | SftJob, options: VerlOptions) -> int:
    return max(options.micro_batch_tokens, job.lengths.max_prompt_tokens + job.lengths.max_new_tokens + 1)


def _sft_settings(job: SftJob, options: VerlOptions) -> dict[str, Any]:
    if job.batch_size % options.ranks():
        raise UserError(
            f"warm_start.batch_size: verl cannot share {job.batch_size} examples among {options.ranks()} GPUs"
        )
    return _model(job, options, "model") | {
        "data.train_batch_size": job.batch_size,
        "data.max_token_len_per_gpu": _token_budget(job, options),
        "data.custom_cls.path": f"pkg://{WORKERS}",
        "data.custom_cls.name": "Examples",
        "data.num_workers": 0,
        "engine.strategy": "fsdp2",
        "optim.lr": job.learning_rate,
        "optim.weight_decay": 0.0,
        "optim.lr_warmup_steps": math.ceil(job.steps() / 10) - 1,
        "optim.lr_scheduler_type": "cosine",
        "trainer.seed": job.seed % 2**31,
        "trainer.save_freq": max(options.save_every, math.ceil(job.steps() / SFT_SAVES)),
        "trainer.max_ckpt_to_keep": 1,
    }


def _rl_settings(job: RlJob, options: VerlOptions) -> dict[str, Any]:
    training, files, ppo = job.training, Files(job.checkpoint), job.training.algorithm == "ppo"
    mini_batch = training.mini_batch_size or training.batch_size
    _refuse_unsupported(job, mini_batch, options.ranks())
    every = training.validate_every if job.validation_prompts else None
    environment = {"VERL_FILE_LOGGER_PATH": str(files.metrics), ENDPOINT_VARIABLE: str(files.endpoint)}
    environment |= patching_environment()
    settings = _model(job, options, MODEL) | {
        "algorithm.adv_estimator": "gae" if ppo else "qrl_grpo",
        "algorithm.norm_adv_by_std_in_grpo": training.scale_advantages,
        "algorithm.gamma": training.gamma,
        "algorithm.lam": training.gae_lambda,
        "algorithm.use_kl_in_reward": ppo and training.kl > 0,
        "algorithm.kl_ctrl.kl_coef": training.kl,
        "data.val_files": str(files.validation),
        "data.custom_cls.path": f"pkg://{WORKERS}",
        "data.custom_cls.name": "Prompts",
        "data.train_batch_size": training.batch_size,
        "data.max_prompt_length": job.lengths.max_prompt_tokens,
        "data.max_response_length": job.lengths.max_new_tokens,
        "data.seed": job.seed % 2**31,
        "data.dataloader_num_workers": 0,
        f"{ACTOR}.strategy": "fsdp2",
        f"{ACTOR}.ppo_mini_batch_size": mini_batch,
        f"{ACTOR}.ppo_max_token_len_per_gpu": _token_budget(job, options),
        f"{ACTOR}.ppo_epochs": training.passes,
        **{f"{ACTOR}.clip_ratio{end}": training.clip for end in ("", "_low", "_high")},
        f"{ACTOR}.use_kl_loss": not ppo and training.kl > 0,
        f"{ACTOR}.kl_loss_coef": training.kl,
        f"{ACTOR}.optim.lr": training.learning_rate,
        f"{ACTOR}.optim.weight_decay": training.weight_decay,
        f"{ACTOR}.optim.clip_grad": training.max_grad_norm,
        f"{ROLLOUT}.name": "vllm",
        f"{ROLLOUT}.n": training.group_size,
        f"{ROLLOUT}.temperature": training.temperature,
        f"{ROLLOUT}.seed": job.seed % 2**31,
        f"{ROLLOUT}.tensor_model_parallel_size": 1,
        f"{ROLLOUT}.max_model_len": job.lengths.max_prompt_tokens + job.lengths.max_new_tokens,
        f"{ROLLOUT}.val_kwargs.temperature": job.sampling.temperature,
        f"{ROLLOUT}.val_kwargs.top_p": job.sampling.top_p,
        f"{ROLLOUT}.val_kwargs.top_k": job.sampling.top_k or -1,
        f"{ROLLOUT}.agent.default_agent_loop": "qrl",
        f"{ROLLOUT}.agent.agent_loop_config_path": str(files.agent),
        f"{ROLLOUT}.agent.num_workers": min(8, options.ranks()),
        "critic.enable": ppo,
        "reward.num_workers": 1,
        "trainer.val_before_train": False,
        "trainer.test_freq": every or -1,
        "trainer.save_freq": every or options.save_every,
        "trainer.max_actor_ckpt_to_keep": 1,
        "trainer.max_critic_ckpt_to_keep": 1,
        "transfer_queue.backend.SimpleStorage.num_data_storage_units": options.nodes,
        **{f"+ray_kwargs.ray_init.runtime_env.env_vars.{name}": value for name, value in environment.items()},
        "+ray_kwargs.ray_init.address": options.ray_address or "local",
    }
    if training.lora:
        settings[f"{ROLLOUT}.load_format"] = "safetensors"
    if not options.ray_address:
        settings["+ray_kwargs.ray_init.include_dashboard"] = False
        # Ray's CPUs are only a count of reservations, which need not match the machine.
        settings["ray_kwargs.ray_init.num_cpus"] = cpus_needed(options.local_gpus()) + SPARE_CPUS
    if ppo:
        settings |= _model(job, options, "critic.model") | {
            "critic.strategy": "fsdp2",
            "critic.ppo_max_token_len_per_gpu": _token_budget(job, options),
            # Despite its name, this is the limit that the critic trains with.
            "+critic.ppo_infer_max_token_len_per_gpu": _token_budget(job, options),
            "critic.cliprange_value": training.value_clip,
            "critic.optim.lr": training.critic_learning_rate,
            "critic.optim.weight_decay": training.weight_decay,
            "critic.optim.clip_grad": training.max_grad_norm,
        }
    return settings


def _refuse_unsupported(job: RlJob, mini_batch: int, ranks: int) -> None:
    training = job.training
    if training.batch_size % mini_batch:
        raise UserError(f"train.mini_batch_size: verl needs {mini_batch} to divide batch_size, {training.batch_size}")
    if mini_batch * training.group_size % ranks:
        key = "mini_batch_size" if training.mini_batch_size else "batch_size"
        samples = f"{mini_batch} inputs of {training.group_size} samples"
        raise UserError(f"train.{key}: verl cannot share an update's {samples} among {ranks} GPUs")
    if training.algorithm == "ppo" and not training.scale_advantages:
        raise UserError("train.scale_advantages: verl always whitens PPO's advantages, so it cannot be false")
