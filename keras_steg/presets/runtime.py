"""Runs a converted model under LiteRT, which loads in a tenth of TensorFlow's time."""

import os
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from threading import Semaphore
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runtime:
    """Safe to share between threads: each call borrows an interpreter of its own."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._free_cores = Semaphore(core_count())  # more interpreters than cores would only take memory
        runner = self._borrow()
        size = int(runner.get_input_details()["payload"]["shape_signature"][0])
        self._fixed_batch = size if size > 0 else None  # recurrent layers only convert with one
        self.outputs = tuple(runner.get_output_details())
        self.windows_run = 0  # for a progress bar
        self._idle.put(runner)

    def _borrow(self) -> Any:
        try:
            return self._idle.get_nowait()
        except Empty:
            return Interpreter(model_content=self._model, num_threads=1).get_signature_runner()

    def _run_one(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        with self._free_cores:
            runner = self._borrow()
            filled = np.resize(batch, (self._fixed_batch, *batch.shape[1:])) if self._fixed_batch else batch
            outputs = runner(payload=filled)
            self._idle.put(runner)
        self.windows_run += len(batch)
        return {name: values[: len(batch)] for name, values in outputs.items()}

    def run(self, windows: np.ndarray, batch_size: int, names: list[str]) -> dict[str, np.ndarray]:
        """The named outputs, from batches that are spread over the cores."""
        size = self._fixed_batch or batch_size
        batches = [windows[start : start + size] for start in range(0, len(windows), size)]
        with ThreadPoolExecutor(core_count()) as pool:
            results = (pool.map if len(batches) > 1 else map)(self._run_one, batches)
            kept = [[result[name] for name in names] for result in results]
        return {name: np.concatenate(parts) for name, *parts in zip(names, *kept, strict=True)}
