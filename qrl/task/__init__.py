"""A recipe joined to its data: the splits, the open backend, suggestions and scoring."""
