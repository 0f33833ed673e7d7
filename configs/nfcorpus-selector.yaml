# Weighted terms for BM25, chosen by a selector, for any data set in BEIR's layout.
#   qrl train nfcorpus-selector data.path=nfcorpus/
data: {type: beir, eval_split: test}
backend: {type: local, mode: bm25, k: 100}
sides:
  query: {policy: selector, generator: terms, reward: ndcg}
