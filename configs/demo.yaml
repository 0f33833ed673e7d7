# CoGR on two cores: query and item keywords co-evolve on a synthetic, model-labelled shop.
# It takes about 5 minutes on a CPU with bf16 instructions, and 13 without.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: wands, path: data/shop, eval_ids: data/shop/eval_ids.txt}
backend: keywords
rounds: 2
validation: 44
keep_checkpoint: false
primary_metric: f1
train: {batch_size: 8, group_size: 8, learning_rate: 3.0e-5}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 16}
    # At the default weight, the model swaps a harmful keyword for an invented one instead of dropping it.
    reward: [f1, {type: clean_keywords, weight: 0.2}]
    # On this small catalogue, three keywords make a far stronger warm start than the paper's fifteen.
    warm_start: {type: frequent, keywords: 3, epochs: 3, source: index}
    train: {steps: 24, batch_size: 12, temperature: 1.5}
  item:
    generator: {type: keywords, max_new_tokens: 20}
    reward: [marginal_f1, clean_keywords]
    warm_start: {type: sampled, keywords: 4, clean: true, epochs: 1}
    train: {steps: 24}
