# The workload of train_speed.py's wands cases.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: {type: wands}
backend: {type: keywords, stem: true}
rounds: 1
train: {batch_size: 16, group_size: 8, learning_rate: 2e-5}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 24}
    reward: f1
    warm_start: {type: frequent, keywords: 4, epochs: 3, source: index}
    train: {steps: 40, validate_every: 20}
  item:
    # Descriptions would take most of the time, so the model sees each product's name and class.
    generator:
      type: keywords
      max_new_tokens: 24
      prompt: "List search keywords for this product, separated by commas.\n{title} ({category})"
      examples:
        - fields: {title: dunmore rattan laundry hamper, category: Hampers & Baskets}
          completion: hampers, laundry hamper, rattan hamper, dunmore
        - fields: {title: ansel 2 qt . copper whistling kettle, category: Tea Kettles}
          completion: tea kettles, copper kettle, whistling kettle, ansel
        - fields: {title: kiro 18 '' green canvas backpack, category: Backpacks}
          completion: backpacks, green backpack, canvas backpack, kiro
    reward: {type: marginal_f1, train_cold_items: true}
    warm_start: {type: sampled, keywords: 4, epochs: 1, limit: 512}
    train: {steps: 20}
