# CoGR with selectors: query and product keywords co-evolve on WANDS.
#   qrl train wands-selector data.path=wands/ data.eval_ids=wands/dev_ids.txt
data: {type: wands}
backend: {type: keywords, stem: true}
sides:
  query: {policy: selector, generator: keywords, reward: f1}
  item: {policy: selector, generator: keywords, reward: marginal_f1}
