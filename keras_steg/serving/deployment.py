"""The files that an operator needs beside the versions of a model."""

from pathlib import Path

from keras_steg.atomic import write_bytes
from keras_steg.serving.contract import MAX_BATCH, SERVING_RELEASE

_MODELS = """\
model_config_list {{
  config {{
    name: "{name}"
    base_path: "/models/{name}"
    model_platform: "tensorflow"
  }}
}}
"""
_BATCHING = """\
max_batch_size {{ value: {batch} }}
batch_timeout_micros {{ value: 2000 }}
max_enqueued_batches {{ value: 100 }}
num_batch_threads {{ value: 4 }}
"""
_COMPOSE = """\
services:
  serving:
    image: tensorflow/serving:{release}
    entrypoint: tensorflow_model_server
    command:
      - --port=8500
      - --rest_api_port=8501
      - --model_config_file=/models/{name}/models.config
      - --enable_batching=true
      - --batching_parameters_file=/models/{name}/batching.config
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - .:/models/{name}:ro
"""


def write_deployment(folder: Path, name: str) -> None:
    """Files that exist are left as the operator has them."""
    for file, template in {"models.config": _MODELS, "batching.config": _BATCHING, "compose.yaml": _COMPOSE}.items():
        if not (folder / file).exists():
            write_bytes(folder / file, template.format(name=name, batch=MAX_BATCH, release=SERVING_RELEASE).encode())
