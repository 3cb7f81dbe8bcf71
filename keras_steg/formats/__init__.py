"""Readers: captures, bitstream files, codeword text and audio, each to the one Stream type."""
