"""The keyword index, and the learned ranking that suggests keywords and serves as a baseline."""
