"""The run folder: its layout, its stored rewrites and the rules for resuming it."""
