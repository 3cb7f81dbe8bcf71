"""Linear 16-bit samples at 8 kHz."""
