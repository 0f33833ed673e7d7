"""A causal language model as a policy: chat templates, decoding, log-probabilities and fine-tuning."""
