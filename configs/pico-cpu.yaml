# Search strategies in concept blocks, trained on past reviews and a local pool of PubMed records.
#   qrl train pico-cpu data.train=train.jsonl data.eval=dev.jsonl data.corpus=corpus.jsonl.gz backend.mesh=desc2026.gz
data: {type: pico}
backend: {type: local, mode: boolean}
# A tenth of so few topics would choose a checkpoint mostly by chance, so the last weights are kept.
validation: 0
sides:
  query: {policy: selector, generator: blocks, reward: workload}
