"""One Predict call to TensorFlow Serving, over REST or gRPC."""

import base64
import http.client
import json
from contextlib import closing
from typing import Any
from urllib.parse import SplitResult

import numpy as np

from keras_steg.errors import InputError, ScoringError
from keras_steg.serving.contract import DETAILED


class PassingError(ScoringError):
    """Worth another try."""


class WrongModelError(ScoringError):
    """The server has no model of that name, or has another one under it."""


_HTTP_FAILURES = {404: WrongModelError, **dict.fromkeys((408, 429, 502, 503, 504), PassingError)}
_GRPC_FAILURES = {
    "NOT_FOUND": WrongModelError,
    **dict.fromkeys(("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"), PassingError),
}


class Rest:
    """Connects directly: call audio must not go through a proxy that the environment happens to name."""

    def __init__(self, url: SplitResult, timeout: float) -> None:
        self._url, self._timeout = url, timeout

    def predict(self, model: str, payloads: list[bytes]) -> dict[str, np.ndarray]:
        inputs = {"payload": [{"b64": base64.b64encode(payload).decode()} for payload in payloads]}
        body = json.dumps({"signature_name": DETAILED, "inputs": inputs}).encode()
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(str(self._url.hostname), self._url.port, timeout=self._timeout)) as connection:
                connection.request("POST", f"/v1/models/{model}:predict", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                text = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise PassingError(f"no answer: {error}") from None
        failure = _HTTP_FAILURES.get(response.status, ScoringError)
        try:
            reply = json.loads(text)
            if response.status != 200:
                raise failure(f"HTTP {response.status}: {reply['error']}")
            return {name: np.array(values) for name, values in reply["outputs"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise failure(f"HTTP {response.status}, with a reply that is not TensorFlow Serving's") from None


class Grpc:
    def __init__(self, url: SplitResult, timeout: float) -> None:
        try:
            import grpc
            from tensorflow_serving.apis import prediction_service_pb2_grpc
        except ImportError:
            raise InputError('grpc:// needs the extra `serving`: pip install ".[serving]"') from None
        options = [("grpc.max_receive_message_length", 2**28), ("grpc.enable_http_proxy", 0)]
        channel = grpc.insecure_channel(url.netloc, options)
        self._stub: Any = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        self._timeout = timeout

    def predict(self, model: str, payloads: list[bytes]) -> dict[str, np.ndarray]:
        import grpc
        import tensorflow as tf
        from tensorflow_serving.apis import predict_pb2

        request = predict_pb2.PredictRequest()
        request.model_spec.name, _, version = model.partition("/versions/")
        if version:
            request.model_spec.version.value = int(version)
        request.model_spec.signature_name = DETAILED
        request.inputs["payload"].CopyFrom(tf.make_tensor_proto(np.array(payloads, object)))
        try:
            reply = self._stub.Predict(request, timeout=self._timeout)
        except grpc.RpcError as error:
            code = error.code().name
            raise _GRPC_FAILURES.get(code, ScoringError)(f"{code}: {error.details()}") from None
        return {name: tf.make_ndarray(tensor) for name, tensor in reply.outputs.items()}
