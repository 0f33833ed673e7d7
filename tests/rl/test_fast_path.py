"""The prefix tree gives what a stock model gives one sample at a time."""

import random

import pytest
import torch

from qrl.core.settings import Sampling
from qrl.rl.lm.network import Network
from qrl.rl.lm.prefix_tree import SHARING, Tree, split
from qrl.rl.lm.token_sampling import Picker
from support import reference
from support.reference import assert_same, hardware, random_groups

FAST = [(name, {"sliding_window": None} if name == "mistral" else {}) for name in sorted(SHARING)]
PLAIN = [
    ("mistral", {"sliding_window": 4}),
    ("qwen3", {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
    ("gemma2", {"sliding_window": 4}),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}),
]
MODELS = pytest.mark.parametrize(("architecture", "config"), FAST + PLAIN, ids=lambda value: str(value)[:20])


@MODELS
def test_logprobs_and_gradients_equal_the_reference(tiny, architecture, config):
    folder = tiny(architecture, **config)
    network, model = Network(folder, hardware(), trains=True), reference.stock(folder)
    assert network.shares == ((architecture, config) in FAST)
    pairs = [sample.pair for group in random_groups(1) for sample in group]
    ours, theirs = network.logprobs(pairs, 0.7), torch.cat([reference.logprobs(model, *pair, 0.7) for pair in pairs])
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    weights = torch.randn(len(ours))
    (ours @ weights).backward()
    (theirs @ weights).backward()
    assert_same(reference.gradient(network.model), reference.gradient(model))


@MODELS
def test_the_samplers_logprobs_equal_the_reference_at_any_temperature(tiny, architecture, config):
    folder = tiny(architecture, **config)
    network, model = Network(folder, hardware(micro_batch_tokens=50, decode_rows=24)), reference.stock(folder)
    prompts = [group[0].prompt for group in random_groups(2, prompts=8)]
    # A cold temperature makes samples coincide, and many stop tokens make whole groups finish early.
    stops = tuple(range(0, model.config.vocab_size, 5))
    completions = network.sample(prompts, range(8), 4, 10, Sampling(temperature=0.3), stops)
    assert len({len(sample.tokens) for sample in completions}) > 1
    for row, completion in enumerate(completions):
        expected = reference.logprobs(model, prompts[row // 4], completion.tokens, 0.3)
        assert completion.logprobs == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("longest", [1, 3, 100, 200])
@pytest.mark.parametrize("seed", range(3))
def test_trees_of_any_shape(tiny, seed, longest):
    pairs = [sample.pair for group in random_groups(seed, longest=longest) for sample in group]
    with torch.no_grad():
        expected = torch.cat(
            [reference.logprobs(model, *pair) for model in [reference.stock(tiny())] for pair in pairs]
        )
        torch.testing.assert_close(Network(tiny(), hardware()).logprobs(pairs), expected, atol=1e-4, rtol=1e-4)


def test_greedy_decoding_equals_generate(tiny):
    prompts = [group[0].prompt for group in random_groups(3, prompts=6)]
    completions = Network(tiny(), hardware()).sample(prompts, [0] * 6, 1, 12, Sampling(), (0,))
    model = reference.stock(tiny())
    for prompt, completion in zip(prompts, completions, strict=True):
        output = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=12)
        assert completion.tokens == tuple(output[0, len(prompt) :].tolist())


@pytest.mark.parametrize("samples", [1, 2])
def test_prompts_with_long_shared_instructions(tiny, samples):
    prompts = [(13, 14) * 40 + group[0].prompt for group in random_groups(5, prompts=30, longest=8)]
    network, model = Network(tiny(), hardware(micro_batch_tokens=120)), reference.stock(tiny())
    stops = tuple(range(0, model.config.vocab_size, 4))
    for row, completion in enumerate(network.sample(prompts, range(30), samples, 10, Sampling(temperature=1), stops)):
        expected = reference.logprobs(model, prompts[row // samples], completion.tokens)
        assert completion.logprobs == pytest.approx(expected.tolist(), abs=1e-3)


def test_a_sample_depends_on_its_own_seed_and_not_on_the_batch(tiny):
    network, sampling = Network(tiny(), hardware()), Sampling(temperature=0.7, top_p=0.8, top_k=20)
    prompts = [group[0].prompt for group in random_groups(4, prompts=5)]
    together = [sample.tokens for sample in network.sample(prompts, range(5), 1, 8, sampling, (0,))]
    alone = [network.sample([prompt], [seed], 1, 8, sampling, (0,))[0].tokens for seed, prompt in enumerate(prompts)]
    assert together == alone
    assert network.sample(prompts[:1], [99], 1, 8, sampling, (0,))[0].tokens != alone[0]


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        (Sampling(temperature=1), [0.5, 0.3, 0.15, 0.05]),
        (Sampling(temperature=0.5), [0.25, 0.09, 0.0225, 0.0025]),
        (Sampling(temperature=1, top_k=3), [0.5, 0.3, 0.15, 0]),
        (Sampling(temperature=1, top_p=0.7), [0.5, 0.3, 0, 0]),
    ],
)
def test_picks_follow_the_distribution(sampling, expected):
    tokens, probabilities = [700, 3, 255, 256], torch.zeros(1, 701)
    probabilities[0, tokens] = torch.tensor([0.5, 0.3, 0.15, 0.05])
    picked = Picker([0], 20_000, 1, sampling, (0,)).pick(probabilities.log(), torch.zeros(20_000, dtype=torch.long))
    assert set(picked) <= set(tokens)
    assert [(picked == token).mean() for token in tokens] == pytest.approx(
        [share / sum(expected) for share in expected], abs=0.01
    )


@pytest.mark.parametrize("seed", range(10))
def test_micro_batches_keep_to_the_token_budget(seed):
    sequences = [
        sample.prompt + sample.completion.tokens for group in random_groups(seed, prompts=8) for sample in group
    ]
    budget = random.Random(seed).randint(20, 300)
    parts = split(sequences, budget)
    assert sorted(index for part in parts for index in part) == list(range(len(sequences)))
    for part in parts:
        chosen = [sequences[index] for index in part]
        nodes = {sequence[:end] for sequence in chosen for end in range(1, len(sequence) + 1)}
        assert len({node for path in Tree(chosen, torch.device("cpu")).paths for node in path}) == len(nodes)
        assert len(nodes) <= max(budget, *map(len, chosen))
