"""Runs the command line as `python -m qrl`."""

from qrl.cli import main

main()
