import itertools

import numpy as np
import pandas as pd
import pytest

from retinabook import plots
from retinabook.errors import RetinabookError
from retinabook.export import latency, runtimes, timing
from retinabook.models.network import build_network
from retinabook.models.weights import RANDOM
from retinabook.recipe import Recipe

RECIPE = Recipe(name="LeNet", backbone="lenet", size=32, stages=[{"epochs": 1, "learning_rate": 1e-3}])


def test_warm_up_runs_are_not_timed(monkeypatch):
    now, durations = [0], itertools.count(1)
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[-1])
    times = timing.time_calls(lambda: now.append(now[-1] + next(durations)), warm_up=2, repeats=3)
    assert times.tolist() == [3000, 4000, 5000]


def test_the_summary_follows_the_paper():
    timings = pd.DataFrame(
        {"model": "m", "runtime": "eager", "ms": [*range(100), 5150], "parameters": 1, "flops": 2}
    )
    row = latency.summarise(timings).iloc[0]
    assert row[["latency_mean_ms", "latency_median_ms", "latency_p95_ms", "throughput", "n"]].tolist() == [
        100,
        50,
        95,
        10,
        101,
    ]


def test_every_runtime_computes_the_same_logits(tmp_path):
    model = build_network(RECIPE, 4, RANDOM)
    image = np.random.default_rng(0).uniform(0, 255, (1, 32, 32, 3)).astype(np.float32)
    expected = np.asarray(model(image.repeat(2, axis=0)))[:1]
    for runtime in set(runtimes.RUNTIMES) - {runtimes.INT8}:
        if runtime in runtimes.FILES:
            run = runtimes.exported_runner(runtimes.export(model, runtime, tmp_path))
        else:
            run = runtimes.keras_runner(model, runtime)
        np.testing.assert_allclose(run(image), expected, atol=1e-5)


def test_networks_are_timed_and_drawn(tmp_path, capfd):
    recipes = [RECIPE, RECIPE.replace(name="again"), RECIPE.replace(name="larger", size=40)]
    timings = latency.time_networks(
        recipes, ["eager", "openvino"], tmp_path, warm_up=1, repeats=3, memory=False
    )
    summary = latency.summarise(timings)
    assert capfd.readouterr() == ("", "")
    assert summary["n"].tolist() == [3] * 6
    assert summary["flops"][0] == 2 * (32 * 32 * 75 * 32 + 16 * 16 * 800 * 64 + 64 * 4)
    assert summary["peak_bytes"].notna().tolist() == [False, True] * 3
    assert (summary["bytes"] >= 4 * summary["parameters"]).all()
    assert len(list(tmp_path.rglob("*.xml"))) == 2

    published = pd.DataFrame(
        {"model": ["larger", "absent"], "metric": "latency_median_ms", "value": [400, 500]}
    )
    axis = plots.latency_by_runtime(summary, "A CPU.", published).axes[0]
    assert axis.lines[-1].get_xydata().tolist() == [[400, 2]]
    assert len(plots.latency_against_flops(summary, "A CPU.").axes[0].lines) == 2
    assert len(plots.latency_traces(timings, "A CPU.").axes[0].lines[0].get_xdata()) == 3


def test_bad_settings_are_refused_before_any_timing(tmp_path):
    with pytest.raises(RetinabookError, match="Did you mean 'tf-function'"):
        latency.time_networks([RECIPE], ["tf.function"], tmp_path)
    with pytest.raises(RetinabookError, match="needs a trained model"):
        latency.time_networks([RECIPE], ["openvino-int8"], tmp_path)
    with pytest.raises(RetinabookError, match="at least one"):
        latency.time_networks([RECIPE], ["eager"], tmp_path, repeats=0)
