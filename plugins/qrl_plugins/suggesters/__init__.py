"""Built-in suggesters."""
