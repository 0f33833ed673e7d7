"""Reading users' files, writing ours safely, hashing content and calling web services."""
