"""Runs an export as TensorFlow Serving does: through the session loader, with none of our code.

As a script, it runs the warm-up records of VERSION and, for payloads in an .npz, writes the outputs to another.
Run it with the Python of an environment that has only the TensorFlow release of the server, to check the ops.
"""

import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":  # the server has neither, so importing them must fail here too
    sys.modules.update(dict.fromkeys(("keras", "keras_steg")))  # type: ignore[arg-type]

import tensorflow as tf


class Session:
    def __init__(self, version: Path) -> None:
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with self._session.graph.as_default():
            self.meta_graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(version))

    def run(self, payload: object, signature: str = "serving_default") -> dict[str, np.ndarray]:
        definition = self.meta_graph.signature_def[signature]
        outputs = {name: tensor.name for name, tensor in definition.outputs.items()}
        return self._session.run(outputs, {definition.inputs["payload"].name: payload})

    def nodes(self) -> list:
        graph = self.meta_graph.graph_def
        return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]


def unknown_to_this_release(session: Session) -> set[str]:
    from tensorflow.python.framework import op_def_registry

    functions = {function.signature.name for function in session.meta_graph.graph_def.library.function}
    unknown = set()
    for node in session.nodes():
        if definition := op_def_registry.get(node.op):
            known = {attribute.name for attribute in definition.attr}
            unknown |= {f"{node.op}.{name}" for name in node.attr if name[0] != "_" and name not in known}
        elif node.op not in functions:
            unknown.add(node.op)
    return unknown


def warm_up(session: Session, version: Path) -> list[str]:
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    signatures = []
    for record in tf.compat.v1.io.tf_record_iterator(str(version / "assets.extra/tf_serving_warmup_requests")):
        request = PredictionLog.FromString(record).predict_log.request
        signatures.append(request.model_spec.signature_name)
        if session.run(tf.make_ndarray(request.inputs["payload"]), signatures[-1])["status"].any():
            sys.exit(f"{version}: the warm-up record for {signatures[-1]} was not scored")
    return signatures


def main() -> None:
    version, *files = map(Path, sys.argv[1:])
    session = Session(version)
    if unknown := unknown_to_this_release(session):
        sys.exit(f"{version}: TensorFlow {tf.__version__} doesn't know {sorted(unknown)}")
    print(f"{version}: TensorFlow {tf.__version__} ran {' '.join(warm_up(session, version))}")
    if files:
        outputs = session.run([array.tobytes() for array in np.load(files[0]).values()])
        np.savez(files[1], allow_pickle=False, **outputs)


if __name__ == "__main__":
    main()
