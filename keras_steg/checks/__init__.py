"""Checks turn the events of a stream into findings and notes. Each has a file, and a place in `CHECKS`."""
