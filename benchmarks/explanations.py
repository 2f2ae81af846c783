"""Grad-CAM, Score-CAM and SHAP against tf-keras-vis and shap, side by side.

    python benchmarks/explanations.py [--small] [--data DIR] [--only JOB ...]

The network is EfficientNet-B0 under a logistic head, fitted to phantoms or to the Kermany scans under DIR. The
peer runs with oneDNN off and on, each in its own process, and keeps its faster time. Each of our jobs starts in
a new process, so its time includes any conversion. Imports and loading the model are timed on neither side.

grad-cam gives the peer all its images in one call, which takes over 10 GB. grad-cam-by-8 gives it eight at a time.
"""

import argparse
import importlib
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from processes import ONEDNN, apart, faster
from row import Row

from retinabook.explain.maps import blurred, heat_maps
from retinabook.export.latency import hardware
from retinabook.export.memory import peak_memory

# Each of our jobs: the peer's job that it is set against, and its goals for speed and correlation.
JOBS = {
    "grad-cam": ("grad-cam", 2, 0.99),
    "grad-cam-by-8": ("grad-cam-by-8", 2, 0.99),
    "score-cam-all": ("score-cam", 2, 0.99),
    "score-cam-default": ("score-cam", 10, 0.95),
    "shap": ("shap", 3, None),
}


@dataclass(frozen=True)
class Task:
    model: Path
    images: np.ndarray
    classes: np.ndarray
    evaluations: int
    singles: int

    def load(self, with_shap: bool) -> Any:
        """The network, with the libraries that either side needs imported."""
        from retinabook.models.backend import keras

        for name in ["cam"] + ["shapley"] * with_shap:
            importlib.import_module(f"retinabook.explain.{name}")
        warnings.simplefilter("ignore")
        keras.utils.disable_interactive_logging()
        return keras.saving.load_model(self.model, compile=False)


@dataclass(frozen=True)
class Result:
    maps: np.ndarray
    seconds: float
    peak: int
    before: int


def prepare(folder: Path, data: Path | None, small: bool, singles: int) -> Task:
    from sklearn.linear_model import LogisticRegression

    from retinabook.data.phantoms import write_phantoms
    from retinabook.data.reading import open_set
    from retinabook.data.store import in_colour
    from retinabook.explain.probing import Probe
    from retinabook.models.network import build_network
    from retinabook.models.weights import resolve
    from retinabook.recipe import Recipe

    size, count, evaluations = (128, 16, 40) if small else (224, 64, 300)
    if data is None:
        write_phantoms(folder, "kermany", patients=100)
    scans = open_set("kermany", data or folder, cache=folder / "cache", max_images=200)
    rows = scans.manifest.sample(frac=1, random_state=0)
    images = in_colour(scans.images(size, rows))
    recipe = Recipe(name="B0", backbone="efficientnet-b0", size=size, head={"solver": "logistic"})
    model = build_network(recipe, len(scans.classes), resolve(recipe.backbone, "hub"))
    features = Probe(model).features(images)[0].mean(axis=(1, 2))
    head = LogisticRegression(max_iter=500).fit(features[count:], rows["label"][count:])
    model.layers[-1].set_weights([head.coef_.T, head.intercept_])
    model.save(folder / "model.keras")
    classes = head.predict_proba(features[:count]).argmax(axis=1)
    return Task(folder / "model.keras", images[:count], classes, evaluations, singles)


def measured(work: Callable[[], np.ndarray]) -> Result:
    before = peak_memory(lambda: None)
    maps, start = [], time.perf_counter()
    peak = peak_memory(lambda: maps.append(work()), interval=0.02)
    return Result(maps[0], time.perf_counter() - start, peak, before)


def ours(task: Task, job: str) -> tuple[Result, Result, float]:
    """The first call, a second one, and how far SHAP's values are from adding up."""
    model = task.load(with_shap=job == "shap")
    method, count, options = {
        "grad-cam": ("grad-cam", len(task.images), {}),
        "grad-cam-by-8": ("grad-cam", len(task.images), {}),
        "score-cam-all": ("score-cam", task.singles, {"channels": None}),
        "score-cam-default": ("score-cam", task.singles, {}),
        "shap": ("shap", task.singles, {"evaluations": task.evaluations}),
    }[job]
    images, classes = task.images[:count], task.classes[:count]
    first, again = (measured(lambda: heat_maps(model, images, classes, method, **options)) for _ in range(2))
    if job != "shap":
        return first, again, np.nan
    logits = np.asarray(model(np.concatenate([images, list(map(blurred, images))], dtype=np.float32)))
    change = (logits[:count] - logits[count:])[np.arange(count), classes]
    return first, again, float(np.abs(first.maps.sum(axis=(1, 2)) - change).max())


def peer(task: Task, jobs: list[str]) -> dict[str, Result]:
    model = task.load(with_shap=True)
    import shap
    from tf_keras_vis.gradcam import Gradcam
    from tf_keras_vis.scorecam import Scorecam
    from tf_keras_vis.utils.scores import CategoricalScore

    images, classes = task.images.astype(np.float32), task.classes.tolist()
    layer = {"penultimate_layer": "top_activation", "seek_penultimate_conv_layer": False}

    def grad_cam(batch: int) -> np.ndarray:
        explain, parts = (
            Gradcam(model, clone=False),
            [slice(at, at + batch) for at in range(0, len(images), batch)],
        )
        return np.concatenate(
            [explain(CategoricalScore(classes[part]), images[part], **layer) for part in parts]
        )

    def score_cam(at: int) -> np.ndarray:
        return Scorecam(model, clone=False)(CategoricalScore(classes[at]), images[at : at + 1], **layer)[0]

    def partition(at: int) -> np.ndarray:
        masker = shap.maskers.Image(blurred(images[at]))
        explainer = shap.Explainer(lambda batch: model.predict(batch, verbose=0), masker)
        found = explainer(images[at : at + 1], max_evals=task.evaluations, outputs=[classes[at]], silent=True)
        return found.values[0, ..., 0].sum(axis=2)

    work = {
        "grad-cam": lambda: grad_cam(len(images)),
        "grad-cam-by-8": lambda: grad_cam(8),
        "score-cam": lambda: np.stack([score_cam(at) for at in range(task.singles)]),
        "shap": lambda: np.stack([partition(at) for at in range(task.singles)]),
    }
    return {job: measured(work[job]) for job in jobs}


def judged(task: Task, job: str, peers: dict[str, dict[str, Result]], scans: str) -> Row:
    rival, speed, agreement = JOBS[job]
    setting, described = faster({name: each[rival].seconds for name, each in peers.items()})
    theirs = peers[setting][rival]
    first, again, gap = apart(ours, task, job)
    correlations = [
        1.0 if not (a.any() or b.any()) else np.corrcoef(a.ravel(), b.ravel())[0, 1]
        for a, b in zip(first.maps, theirs.maps, strict=True)
    ]
    lowest = np.min(correlations)
    memory = (
        f"Peak memory: the peer's {theirs.peak / 1e9:.2f} GB, ours {first.peak / 1e9:.2f} GB, of which "
        f"{first.before / 1e9:.2f} GB is held before the call"
    )
    if job == "score-cam-all":
        memory += f". The goal of 1 GB is {'met' if first.peak <= 1e9 else 'missed'}"
    return Row(
        task=f"Explanations: {job}",
        size=f"{len(first.maps)} of the {scans}; EfficientNet-B0 at {task.images.shape[1]} px"
        + f"; {task.evaluations} evaluations" * (job == "shap"),
        peer="shap over Keras predict" if job == "shap" else f"tf-keras-vis, {rival}",
        peer_seconds=theirs.seconds,
        our_seconds=first.seconds,
        goal=speed,
        quality_met=bool(lowest >= agreement if agreement else gap < 1e-3),
        agreement=f"Lowest correlation {lowest:.4f}"
        + (f", goal {agreement}" if agreement else f"; the values add up to the logit's change to {gap:.1e}"),
        peer_onednn=described,
        parts={"conversion and compilation": first.seconds - again.seconds, "a second call": again.seconds},
        note=memory,
    )


def compare(data: Path | None, small: bool, jobs: list[str], singles: int = 1) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        task = apart(prepare, Path(folder), data, small, singles)
        rivals = list(dict.fromkeys(JOBS[job][0] for job in jobs))
        peers = {name: apart(peer, task, rivals, onednn=name) for name in ONEDNN}
        for job in jobs:
            yield judged(task, job, peers, "Kermany scans" if data else "synthetic scans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--small", action="store_true", help="a quick check at 128 px, whose times mean nothing"
    )
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--singles", type=int, default=1, help="images for Score-CAM and SHAP")
    options = parser.parse_args()
    print(hardware())
    for row in compare(options.data, options.small, options.only, options.singles):
        print(row, flush=True)


if __name__ == "__main__":
    main()
