"""The Boolean query language, its translations, and the local index that runs it."""
