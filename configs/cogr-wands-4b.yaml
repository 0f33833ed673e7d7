# CoGR's settings for all of WANDS, on verl and eight GPUs. The data is downloaded on first use.
# Add trainer=torch train.lora={} for one 80 GB GPU.
model: Qwen/Qwen3-4B-Instruct-2507
data:
  type: wands
  download: https://raw.githubusercontent.com/wayfair/WANDS/main/dataset
  eval_share: 0.104  # 50 of the 480 queries
backend: keywords
trainer: {type: verl, gpus: 8, save_every: 168}  # one epoch of the items
sampler: vllm
rounds: 5
validation: 0
sampling: {temperature: 0.7, top_p: 0.8, top_k: 20}
train: {algorithm: grpo, group_size: 8, learning_rate: 1.0e-6}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 512}
    reward: f1
    # The paper gives no learning rate for its warm start.
    warm_start: {type: frequent, keywords: 15, batch_size: 32, learning_rate: 1.0e-5}
    train: {epochs: 10, batch_size: 512}
  item:
    generator: {type: keywords, max_new_tokens: 512}
    reward: {type: marginal_f1, train_cold_items: true}
    warm_start: {type: sampled, keywords: 10, batch_size: 256, learning_rate: 1.0e-5}
    train: {epochs: 5, batch_size: 256}
