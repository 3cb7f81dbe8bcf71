"""Front ends for G.711 codes and 16-bit samples."""
