"""Fit a model, evaluate it, and write it as a preset."""
