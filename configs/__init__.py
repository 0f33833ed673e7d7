"""The shipped recipes and their bundled data."""
