"""Built-in languages of rewrites."""
