# DeepRetrieval on a laptop: PICO questions to Boolean queries over a local pool of PubMed records.
#   qrl train pico-lm data.train=train.jsonl data.eval=dev.jsonl data.corpus=corpus.jsonl.gz
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: pico}
backend: {type: local, mode: boolean, sort: newest, k: 100}
# A tenth of so few topics would choose a checkpoint mostly by chance, so the last weights are kept.
validation: 0
train: {steps: 40, batch_size: 16, group_size: 8, learning_rate: 2.0e-5}
sides:
  query:
    generator: {type: boolean, max_new_tokens: 96, feedback: 3, feedback_word: "random*"}
    reward: tiered_recall
    warm_start: {type: searched, spare: 0.5, epochs: 1, batch_size: 8}
