# CoGR in its own setting, on two cores: each model sees its input alone, and their keywords co-evolve on WANDS.
#   qrl train cogr-cpu data.path=wands/ data.eval_ids=wands/dev_ids.txt
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: wands}
backend: {type: keywords, stem: true}
validation: 0.2
primary_metric: f1
train: {batch_size: 8, group_size: 8}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 24}
    reward: [f1, {type: clean_keywords, weight: 0.1}]
    # The paper's targets, with five keywords where it has fifteen.
    warm_start: {type: frequent, keywords: 5, source: index, epochs: 2, batch_size: 8}
    train: {steps: 120, learning_rate: 2.0e-5, validate_every: 20}
  item:
    # Descriptions would take most of the time, so the model sees a product's name and class.
    generator:
      type: keywords
      max_new_tokens: 56
      prompt: "List search keywords for this product, separated by commas.\n{title} ({category})"
    reward: [marginal_f1, {type: clean_keywords, weight: 0.1}]
    warm_start: {type: template, epochs: 1, limit: 640, batch_size: 8}
    train: {steps: 10, learning_rate: 5.0e-6}
