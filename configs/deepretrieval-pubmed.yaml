# DeepRetrieval's settings for PubMed, on verl and two 80 GB GPUs. The topics are in github.com/pat-jj/DeepRetrieval.
#   qrl train deepretrieval-pubmed data.train=train.jsonl data.eval=test.jsonl
# Add backend=local data.corpus=FOLDER to train on a mirror.
# Add trainer=torch train.lora={} for one 80 GB GPU.
model: Qwen/Qwen2.5-3B-Instruct
data: {type: pico}
backend: {type: pubmed, k: 3000, sort: newest}
trainer: {type: verl, gpus: 2}
sampler: vllm
validation: 0
train:
  algorithm: ppo
  epochs: 5
  batch_size: 64
  mini_batch_size: 16
  group_size: 1
  learning_rate: 1.0e-6
  critic_learning_rate: 1.0e-5
  kl: 0.001
sides:
  query:
    generator: {type: boolean, max_prompt_tokens: 500, max_new_tokens: 500}
    reward: tiered_recall
    warm_start: none
