"""Front ends for G.729 frames."""
