"""Metrics, baselines and significance tests for systems that answer the same queries."""
