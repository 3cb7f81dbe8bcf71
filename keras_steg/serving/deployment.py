"""The files that an operator needs beside the versions of a model."""

from pathlib import Path

from keras_steg.atomic import write_bytes
from keras_steg.serving import TIMEOUT_SECONDS
from keras_steg.serving.contract import MAX_PAYLOADS, SERVING_RELEASE

_MODELS = """\
model_config_list {{
  config {{
    name: "{name}"
    base_path: "/models/{name}"
    model_platform: "tensorflow"
  }}
}}
"""
# The server refuses a request that is larger than a batch. It could split one (`enable_large_batch_splitting`), but it
# can't join the pieces of `detailed` again: each is padded to the longest payload of the batch that it ran in.
_BATCHING = """\
max_batch_size {{ value: {batch} }}
batch_timeout_micros {{ value: 2000 }}
max_enqueued_batches {{ value: 16 }}
num_batch_threads {{ value: 4 }}
"""
_COMPOSE = """\
services:
  serving:
    image: tensorflow/serving:{release}
    platform: linux/amd64  # the only one that the image is built for
    environment:
      NVIDIA_TF32_OVERRIDE: "0"  # on a GPU, the models need full 32-bit products
    entrypoint: tensorflow_model_server
    command:
      - --port=8500
      - --rest_api_port=8501
      - --rest_api_timeout_in_ms={milliseconds}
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
    values = {"name": name, "batch": MAX_PAYLOADS, "release": SERVING_RELEASE, "milliseconds": 1000 * TIMEOUT_SECONDS}
    for file, template in {"models.config": _MODELS, "batching.config": _BATCHING, "compose.yaml": _COMPOSE}.items():
        if not (folder / file).exists():
            write_bytes(folder / file, template.format(**values).encode())
