"""Train language models, by reinforcement learning, to rewrite searches.

Plugins import from `qrl.api`, and trainers on torch from `qrl.rl`. This module stays empty so that the command line
starts quickly.
"""
