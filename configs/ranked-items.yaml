# Weighted expansion terms for the items of a BM25 index. Queries are searched as typed, so nothing runs at query time.
#   qrl train ranked-items data.items=catalogue.csv data.queries=queries.csv data.judgments=judgments.csv
data: {type: table}
backend: {type: local, mode: bm25, k: 100}
sides:
  query: {frozen: true}
  item: {policy: selector, generator: terms, reward: marginal_ndcg}
