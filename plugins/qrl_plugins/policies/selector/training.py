"""The selector as the RL loop sees it. It takes one action for each candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from qrl.api import Group, Score, Scores, StageJob, Unscorable, warn
from qrl.rl import Critic, Policy, Rollouts, Stage, reinforce
from qrl_plugins.policies.selector.decoding import decode, in_training, part_limit
from qrl_plugins.policies.selector.frozen import FrozenNetwork
from qrl_plugins.policies.selector.layers import Batch
from qrl_plugins.policies.selector.network import TORCH, Network
from qrl_plugins.policies.selector.rewriting import Rewriter
from qrl_plugins.policies.selector.sheets import BATCH, SheetMaker, suggester_of

TRUSTED_NOISE, ADDED_NOISE = 0.2, 0.35
"""The standard deviation of a sampled log weight, at temperature 1. Words that are left out need more to be tried."""
HALVING_STEPS = 200
"""The learning rate falls to a half after this many steps, and to a third after twice as many."""
LOGGED_SAMPLES = 4


@dataclass(frozen=True)
class Selections(Rollouts):
    """A step's samples. An action is a candidate's log weight, or in a language without weights whether it is kept."""

    batch: Batch
    actions: Tensor
    candidates: Tensor
    """For each action, the position of its candidate in `batch`."""
    groups: Sequence[Group]
    shown: str

    def parts(self) -> np.ndarray:
        """How many parts each sample's rewrite has."""
        return np.concatenate([np.count_nonzero(group.weights, axis=1) for group in self.groups])

    def metrics(self) -> dict[str, float]:
        return {"candidates": float(self.batch.sizes.mean()), "parts": float(self.parts().mean())}

    def example(self, row: int) -> str:
        return self.shown


class SelectorPolicy(Policy[Selections]):
    """Samples any number of rewrites of an input from one pass of the network."""

    def __init__(self, network: Network, job: StageJob, sheets: SheetMaker) -> None:
        self._network, self._sheets, self._language = network, sheets, job.side.language
        self._temperature, self._limit = job.training.temperature, part_limit(job.side.generator)
        self._inputs = {record.id: record for record in job.inputs}

    def parameters(self) -> Mapping[str, nn.Parameter]:
        return dict(self._network.named_parameters())

    @torch.no_grad()
    def sample(self, ids: Sequence[str], seeds: Sequence[int], group_size: int) -> Selections:
        sheets, weighted = list(self._sheets([self._inputs[key] for key in ids])), self._language.weighted
        batch = Batch.of(sheets, self._network.columns, weighted, TORCH)
        scores = self._network.scores(batch)
        spreads, groups, actions, candidates = self._spreads(batch).numpy(), [], [], []
        for key, seed, sheet, end in zip(ids, seeds, sheets, batch.sizes.cumsum().tolist(), strict=True):
            own = np.arange(end - len(sheet.texts), end)
            drawn = scores.numpy()[own] + self._noise(np.random.default_rng(seed), group_size, len(own)) * spreads[own]
            groups.append(Group(key, sheet.texts, decode(drawn, sheet, weighted, self._limit)))
            actions.append((drawn if weighted else drawn > 0).ravel())
            candidates.append(np.tile(own, group_size))
        taken, owners = torch.from_numpy(np.concatenate(actions)).float(), torch.from_numpy(np.concatenate(candidates))
        first = self._language.show(self._language.compose(groups[0].parts, groups[0].weights[0].tolist()))
        return Selections(
            ids=ids,
            group_size=group_size,
            lengths=np.repeat(batch.sizes, group_size),
            logprobs=self._log_density(batch, scores, owners, taken),
            batch=batch,
            actions=taken,
            candidates=owners,
            groups=groups,
            shown=f"{self._inputs[ids[0]].text} → {first}",
        )

    def logprobs(self, rollouts: Selections, rows: np.ndarray) -> Tensor:
        candidates, actions = rollouts.select(rollouts.candidates, rows), rollouts.select(rollouts.actions, rows)
        return self._log_density(rollouts.batch, self._network.scores(rollouts.batch), candidates, actions)

    def save(self, weights: Mapping[str, Tensor], out: Path) -> None:
        self._network.save(out, weights)

    def critic(self) -> Critic[Selections]:
        return _Critic(self._network)

    def _noise(self, rng: np.random.Generator, samples: int, candidates: int) -> np.ndarray:
        """Samples come in pairs with opposite noise, which lowers the variance of the gradient.

        Logistic noise makes a score positive with the probability that its sigmoid gives.
        """
        shape = (samples + 1) // 2, candidates
        noise = rng.standard_normal(shape) if self._language.weighted else rng.logistic(size=shape)
        return np.concatenate([noise, -noise])[:samples]

    def _spreads(self, batch: Batch) -> Tensor:
        """What each candidate's noise is multiplied by."""
        trusted, added = (TRUSTED_NOISE, ADDED_NOISE) if self._language.weighted else (1.0, 1.0)
        return torch.where(batch.trusted[:, 0] > 0, trusted, added) * self._temperature

    def _log_density(self, batch: Batch, scores: Tensor, candidates: Tensor, actions: Tensor) -> Tensor:
        scores, spreads = scores.index_select(0, candidates), self._spreads(batch).index_select(0, candidates)
        if self._language.weighted:
            density: Tensor = torch.distributions.Normal(scores, spreads, validate_args=False).log_prob(actions)
            return density
        return -nn.functional.binary_cross_entropy_with_logits(scores / spreads, actions, reduction="none")


class _Critic(Critic[Selections]):
    """Estimates an input's reward. The actions are drawn independently, so all of a sample's have the same value."""

    def __init__(self, policy: Network) -> None:
        self._network = Network(policy.columns, policy.width)
        self._network.load_state_dict(dict(policy.named_buffers()), strict=False)

    def parameters(self) -> Mapping[str, nn.Parameter]:
        return dict(self._network.named_parameters())

    def values(self, rollouts: Selections, rows: np.ndarray) -> Tensor:
        values: Tensor = rollouts.batch.mean(self._network(rollouts.batch)[:, None])[:, 0]
        return values.index_select(0, rollouts.select(rollouts.candidates, rows))


def train(job: StageJob, make_sheets: SheetMaker, cost: float, checkpoint_seconds: float) -> None:
    """Run one RL stage, in which the nth part of a rewrite costs n times `cost`."""
    torch.manual_seed(job.seed)
    network = Network.of(FrozenNetwork.load(job.model, job.side))
    weights = {record.id: record.weight for record in job.inputs}

    def charges(rollouts: Selections) -> np.ndarray:
        parts, importance = rollouts.parts(), np.repeat([weights[key] for key in rollouts.ids], rollouts.group_size)
        return np.asarray(cost * parts * (parts + 1) / 2 * importance)

    def score(rollouts: Selections) -> Scores:
        scores, charged = (
            job.score_groups([in_training(group, job.side.language) for group in rollouts.groups]),
            charges(rollouts),
        )
        return replace(scores, rewards=scores.rewards - charged, parts={**scores.parts, "cost": -float(charged.mean())})

    def record(step: int, rollouts: Selections, scores: Scores) -> None:
        """The log has the rewards without the cost, as `qrl score` gives them."""
        key, parts, sampled = rollouts.groups[0]
        rewrites = map(partial(job.side.language.compose, parts), sampled[:LOGGED_SAMPLES].tolist())
        pairs = [(key, job.side.generator.write(rewrite)) for rewrite in rewrites]
        rewards = (scores.rewards + charges(rollouts))[: len(pairs)].tolist()
        job.record(step, pairs, [Unscorable("") if np.isnan(reward) else Score(reward) for reward in rewards])

    def validate() -> float:
        return job.validate(Rewriter(network.frozen(), job.side, make_sheets, remember=True))

    stage = Stage(
        weights=weights,
        training=job.training,
        seed=job.seed,
        out=job.out,
        checkpoint=job.checkpoint,
        checkpoint_seconds=checkpoint_seconds,
        score=score,
        validate=validate if job.validation_inputs else None,
        record=record,
        report=job.report,
        extendable=job.extendable,
        # The schedule does not depend on the number of steps, so that raising that continues the same run.
        schedule=lambda step: 1 / (1 + step / HALVING_STEPS),
    )
    sheets = make_sheets(job.inputs[:BATCH])
    offering = {suggester_of(name) for columns in {sheet.columns for sheet in sheets} for name in columns}
    if unread := sorted(offering - set(map(suggester_of, network.columns))):
        warn(f"this selector began without the suggester '{unread[0]}', so it cannot learn from that one's numbers")
    reinforce(SelectorPolicy(network, job, make_sheets), stage)
