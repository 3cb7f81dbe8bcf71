"""TensorFlow Serving: `export.export` writes a model for it, and `client.Server` has it score."""

TIMEOUT_SECONDS = 60  # for one request: the client's default, and the limit that the compose file gives the server
