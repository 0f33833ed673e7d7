"""Turning a review question into a search strategy of concept blocks."""
