# DeepRetrieval in its own setting, on two cores: the model sees the PICO question alone, and writes a Boolean query.
#   qrl train deepretrieval-cpu data.train=train.jsonl data.eval=dev.jsonl data.corpus=corpus.jsonl.gz
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: pico}
backend: {type: local, mode: boolean, sort: newest, k: 100}
validation: 0.2
train: {steps: 120, batch_size: 8, group_size: 8, learning_rate: 2.0e-5, validate_every: 20}
sides:
  query:
    generator: {type: boolean, reasoning: false, max_new_tokens: 48}
    reward: tiered_recall
    # So small a model must be taught a form: studies that name the population and the intervention, or trials with
    # either in their title. Its targets have the question's rarest words, and RL learns to choose better ones.
    warm_start: {type: template, form: "({P} AND {I}) OR ({P I}[ti] AND random*)", words: 1, epochs: 1, batch_size: 8}
