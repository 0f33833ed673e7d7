# The workload of train_speed.py's pico cases.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: pico}
backend: {type: local, mode: boolean, sort: newest, k: 100}
train: {steps: 60, batch_size: 16, group_size: 8, learning_rate: 2e-5, validate_every: 20}
sides:
  query:
    generator: {type: boolean, max_new_tokens: 64}
    reward: tiered_recall
    warm_start: {type: template, epochs: 1}
