# Weighted terms for BM25, chosen by a selector, for your own tables.
#   qrl train ranked-selector data.items=catalogue.csv data.queries=queries.csv data.judgments=judgments.csv
data: {type: table}
backend: {type: local, mode: bm25, k: 100}
sides:
  query: {policy: selector, generator: terms, reward: ndcg}
