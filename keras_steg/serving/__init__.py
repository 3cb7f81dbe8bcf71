"""TensorFlow Serving: `export.export` writes a model for it, and `client.Server` has it score."""
