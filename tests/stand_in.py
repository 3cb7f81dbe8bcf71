"""A loopback stand-in for TensorFlow Serving: a real export behind the real protos and the documented JSON."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, sessions):
        self.sessions, self.batches = sessions, []
        self.failures = 0  # requests still to be turned away as busy
        self.tamper = lambda outputs: outputs
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                payloads = [base64.b64decode(item["b64"]) for item in request["inputs"]["payload"]]
                name = self.path.removeprefix("/v1/models/").removesuffix(":predict")
                code, reply = stand_in.answer(name, request["signature_name"], payloads)
                body = {"outputs": {k: v.tolist() for k, v in reply.items()}} if code == 200 else {"error": reply}
                self.send_response(code)
                self.end_headers()
                self.wfile.write(json.dumps(body, default=bytes.decode).encode())

            def log_message(self, *_):
                pass

        self._rest, self._grpc = ThreadingHTTPServer(("127.0.0.1", 0), Handler), grpc.server(ThreadPoolExecutor(1))
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(self, self._grpc)
        ports = {"http": self._rest.server_port, "grpc": self._grpc.add_insecure_port("127.0.0.1:0")}
        self.urls = {scheme: f"{scheme}://127.0.0.1:{port}" for scheme, port in ports.items()}
        threading.Thread(target=self._rest.serve_forever, args=(0.05,), daemon=True).start()
        self._grpc.start()

    def answer(self, name, signature, payloads):
        self.batches.append(len(payloads))
        if self.failures:
            self.failures -= 1
            return 503, "The batch scheduling queue is full"
        if name not in self.sessions:
            return 404, f"Servable not found for request: Latest({name})"
        return 200, self.tamper(self.sessions[name].run(payloads, signature))

    def Predict(self, request, context):
        spec = request.model_spec
        code, reply = self.answer(spec.name, spec.signature_name, list(request.inputs["payload"].string_val))
        if code != 200:
            context.abort({503: grpc.StatusCode.UNAVAILABLE, 404: grpc.StatusCode.NOT_FOUND}[code], reply)
        return predict_pb2.PredictResponse(outputs={name: tf.make_tensor_proto(v) for name, v in reply.items()})

    def close(self):
        self._rest.shutdown()
        self._rest.server_close()
        self._grpc.stop(None).wait()
