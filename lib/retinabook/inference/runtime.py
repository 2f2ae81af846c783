"""The one import of OpenVINO, with its telemetry off, and a converted model that runs on every core."""

import sys
from pathlib import Path

import numpy as np

# OpenVINO reports usage when it is imported. Without this package it falls back to its own silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["Compiled", "openvino"]


class Compiled:
    """A converted model in float32. Images run one by one, each core taking its own, which keeps
    their maps in the CPU's cache; with `latency`, all cores work on each image in turn."""

    def __init__(self, path: Path, latency: bool = False) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY" if latency else "THROUGHPUT",
        }
        self._model = openvino.Core().compile_model(path, "CPU", settings)
        streams = self._model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._requests = [self._model.create_infer_request() for _ in range(1 if latency else 2 * streams)]
        self.shape = tuple(self._model.output(0).shape)[1:]

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        results = np.empty((len(batch), *self.shape), np.float32)
        requests = self._requests
        for index in range(len(batch) + len(requests)):
            request = requests[index % len(requests)]
            if index >= len(requests):
                request.wait()
                results[index - len(requests)] = request.get_output_tensor(0).data[0]
            if index < len(batch):
                request.get_input_tensor(0).data[0] = batch[index]
                request.start_async()
        return results
