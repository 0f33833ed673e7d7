# CoGR with selectors, in about a minute: query and item keywords co-evolve on a synthetic, model-labelled shop.
data: {type: wands, path: data/shop, eval_ids: data/shop/eval_ids.txt}
backend: {type: keywords, stem: true}
rounds: 2
sides:
  query: {policy: selector, generator: keywords, reward: f1}
  item: {policy: selector, generator: keywords, reward: marginal_f1}
