import os
import subprocess
import sys

import numpy as np
import pandas as pd

from retinabook import evaluation, plots
from retinabook.evaluation.predictions import Predictions
from retinabook.export import rescoring
from retinabook.export.memory import peak_memory
from retinabook.recipe import Recipe


def answers(wrong_a, wrong_b):
    """400 images of each class, of which the first few are called the other."""
    margin = np.r_[np.where(np.arange(400) < wrong_a, -1, 1), np.where(np.arange(400) < wrong_b, 1, -1)]
    table = pd.DataFrame({"label": np.repeat(["A", "B"], 400), "logit_A": margin, "logit_B": 0})
    return Predictions(table, ("A", "B"), "toy", "")


def test_a_loss_in_one_validation_class_marks_an_export_whatever_the_test_says():
    timings = pd.DataFrame({"model": "m", "runtime": ["eager", "openvino", "openvino-int8"], "ms": [9, 2, 1]})
    validation = {"tf-function": answers(0, 9), "openvino": answers(2, 9), "openvino-int8": answers(3, 0)}
    test = {"tf-function": answers(0, 0), "openvino": answers(90, 0), "openvino-int8": answers(0, 0)}
    exports = rescoring.Exports("m", timings, validation, test)
    table = exports.table()
    assert table["loss"].tolist() == [0, 0.5, 0.75]
    assert table["marked"].tolist() == [False, False, True]
    assert table["default"].tolist() == [False, True, False]
    assert exports.by_class().loc["OpenVINO", "test"].tolist() == [77.5, 100, 90, 800]


def test_a_trained_model_is_exported_timed_and_scored(new_trainer, phantom_split, tmp_path, capfd):
    stages = [{"train": "all", "epochs": 1, "learning_rate": 1e-3}]
    recipe = Recipe(
        name="LeNet", backbone="lenet", weights="none", size=32, preprocessing="oct", stages=stages
    )
    runs = new_trainer().train(phantom_split, [recipe])
    capfd.readouterr()
    exports = rescoring.compare_exports(runs, ["litert", "openvino-int8"], tmp_path, warm_up=1, repeats=2)
    assert capfd.readouterr() == ("", "")
    expected = runs.predictions("test").logits
    np.testing.assert_allclose(exports.test["litert"].logits, expected, atol=1e-3)
    np.testing.assert_allclose(exports.test["openvino-int8"].logits, expected, atol=0.1)
    table = rescoring.against_accuracy([exports], evaluation.score(exports.test_predictions(), resamples=50))
    assert table["bytes"][1] < table["bytes"][0] / 2
    assert (table[["file_to_answer_ms", "peak_bytes"]] > 0).all(axis=None)
    published = pd.DataFrame(
        {"model": "B0", "metric": ["accuracy", "latency_median_ms"], "value": [0.9, 400]}
    )
    ours, theirs = plots.accuracy_against_latency(table, published, "Toy.").axes
    assert [line.get_ydata()[0] for line in ours.lines] == (100 * table["value"]).tolist()
    assert theirs.lines[0].get_xydata().tolist() == [[400, 90]]


def test_nncf_uses_its_silent_stub_even_outside_ci():
    script = (
        "import sys, retinabook.export.quantisation; from nncf.telemetry.wrapper import *;"
        "print(isinstance(telemetry, NNCFTelemetry), *(m for m in sys.modules if m.startswith('openvino_telemetry.')))"
    )
    outside = {name: value for name, value in os.environ.items() if name not in ("CI", "NNCF_CI", "NNCF_DEV")}
    assert subprocess.check_output([sys.executable, "-c", script], env=outside).split() == [b"False"]


def test_peak_memory_counts_what_the_work_holds():
    held, idle = [], peak_memory(lambda: None)
    assert peak_memory(lambda: held.append(np.ones(10_000_000))) - idle > 60e6
