"""Using a trained run from Python, over HTTP or as exported files."""
