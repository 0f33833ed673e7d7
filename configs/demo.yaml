# CoGR in about five minutes on two cores: query and item keywords co-evolve on a synthetic, model-labelled shop.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: wands, path: data/shop, eval_ids: data/shop/eval_ids.txt}
backend: keywords
rounds: 1
train: {batch_size: 8, group_size: 8, learning_rate: 3e-5}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 24}
    reward: f1
    warm_start: {type: frequent, keywords: 4, epochs: 3, source: index}
    train: {steps: 30}
  item:
    generator: {type: keywords, max_new_tokens: 24}
    reward: marginal_f1
    warm_start: {type: sampled, keywords: 4, epochs: 1}
    train: {steps: 16}
