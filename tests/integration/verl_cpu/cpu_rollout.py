"""A transformers rollout in vLLM's place, for tests. It keeps each prompt that it is given in QRL_TEST_PROMPTS."""

import json
import os
from pathlib import Path

import ray
import torch
from verl.workers.rollout.base import BaseRollout
from verl.workers.rollout.replica import RolloutReplica, TokenOutput


@ray.remote(num_cpus=0)
class Server:
    def __init__(self, path):
        from transformers import AutoModelForCausalLM

        self.model, self.step = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32).eval(), None

    def load(self, weights, step):
        self.model.load_state_dict(weights)
        self.step = step

    def generate(self, prompt_ids, sampling_params, **_):
        with Path(os.environ["QRL_TEST_PROMPTS"]).open("a") as kept:
            kept.write(json.dumps(prompt_ids) + "\n")
        temperature, prompt = sampling_params["temperature"], torch.tensor([prompt_ids])
        output = self.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=sampling_params["max_tokens"],
            eos_token_id=sampling_params["stop_token_ids"],
            output_scores=True,
            return_dict_in_generate=True,
            **{"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {},
        )
        tokens = output.sequences[0, len(prompt_ids) :].tolist()
        logprobs = [
            scores[0].log_softmax(-1)[token].item() for scores, token in zip(output.scores, tokens, strict=True)
        ]
        return TokenOutput(
            token_ids=tokens, log_probs=logprobs, stop_reason="completed", extra_fields={"global_steps": self.step}
        )

    def sleep(self):
        pass

    def wake_up(self):
        pass


class Replica(RolloutReplica):
    async def launch_servers(self):
        self._server_address = f"cpu_{self.replica_rank}"
        self._server_handle = Server.options(name=self._server_address).remote(self.model_config.path)
        self.servers = [self._server_handle]


class Adapter(BaseRollout):
    async def resume(self, tags):
        pass

    async def release(self):
        pass

    async def update_weights(self, weights, global_steps=None, **_):
        state = {name: weight.detach().float().clone() for name, weight in weights}
        await ray.get_actor(f"cpu_{os.environ['RANK']}").load.remote(state, global_steps)
