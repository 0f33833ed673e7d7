"""Sentence embeddings, which suggesters and baselines use to compare texts by meaning."""
