"""The engine that takes a run through its stages, and the checks that come before it."""
