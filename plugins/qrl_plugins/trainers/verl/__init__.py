"""The verl trainer's parts. `workers` alone is imported by verl's own processes."""
