"""Checks on the statistics of samples. They have no weights, so they serve any sample rate and depth."""
