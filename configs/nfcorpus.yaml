# Free-text rewriting for BM25 on a laptop, with DeepRetrieval's reward for BEIR sets.
#   qrl train nfcorpus data.path=nfcorpus/
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: beir, eval_split: test}
backend: {type: local, mode: bm25, k: 10}
train: {steps: 60, batch_size: 16, group_size: 8, learning_rate: 1.0e-5, temperature: 1.3}
sides:
  query:
    generator: {type: text, reasoning: false, max_new_tokens: 48}
    reward: ndcg
    warm_start: {type: template, epochs: 1, limit: 400}
