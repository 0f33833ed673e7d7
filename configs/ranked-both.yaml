# Weighted terms for the queries, and then for the items, of a BM25 index.
#   qrl train ranked-both data.items=catalogue.csv data.queries=queries.csv data.judgments=judgments.csv
data: {type: table}
backend: {type: local, mode: bm25, k: 100}
sides:
  query: {policy: selector, generator: terms, reward: ndcg}
  item: {policy: selector, generator: terms, reward: marginal_ndcg}
