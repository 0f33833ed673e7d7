"""The search libraries that backends, suggesters and baselines are built on."""
