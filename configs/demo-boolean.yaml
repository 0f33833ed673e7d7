# DeepRetrieval in about four minutes on two cores with bf16: Boolean queries for synthetic, model-labelled reviews.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: pico, train: data/reviews/train.jsonl, eval: data/reviews/eval.jsonl, corpus: data/reviews/corpus.jsonl}
backend: {type: local, mode: boolean, sort: newest, k: 10}
validation: 24
keep_checkpoint: false
train: {steps: 60, batch_size: 8, group_size: 8, learning_rate: 2.0e-5, validate_every: 20}
sides:
  query:
    generator: {type: boolean, reasoning: false, max_new_tokens: 40}
    reward: tiered_recall
    warm_start: {type: template, epochs: 2, batch_size: 8}
