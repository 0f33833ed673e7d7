"""A recipe's schema, and loading one from YAML with overrides."""
