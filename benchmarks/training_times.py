"""The four training tasks, each beside plain Keras on the same split by patient."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import our_training
from limits import training_flops
from outcome import Outcome
from processes import ONEDNN, apart, faster
from row import Row
from scipy.stats import binomtest
from workload import LOCAL, Workload

from retinabook.recipe import Recipe
from retinabook.tuning import Budget
from retinabook.workbook.papers import load_paper

PEER_EPOCHS, PEER_TRIALS, PROBED_STEPS = 20, 2, 4


def unstopped(recipe: Recipe) -> Recipe:
    """Without early stopping, so that both sides train the same number of epochs."""
    return recipe.replace(stages=[stage.model_copy(update={"patience": None}) for stage in recipe.stages])


def b0_recipe(work: Workload) -> Recipe:
    return unstopped(work.recipe("efficientnet-scaling"))


def ours(work: Workload, recipe: Recipe, shorter: int | None = None, reuse: bool = False) -> Outcome:
    def measure() -> Outcome:
        return apart(our_training.train, recipe, shorter, work.scans, work.empty_folder(), time.time())

    return work.once(f"ours {recipe!r}", measure, reuse)


def theirs(work: Workload, job: str, recipe: Recipe, *arguments: int) -> tuple[Outcome, str, str]:
    """The peer's outcome at its faster oneDNN setting, that setting, and whether it is an earlier run's."""

    def probe() -> tuple[str, str]:
        step = ("plain_keras:probe_training", recipe, work.files, PROBED_STEPS)
        return faster({name: apart(*step, onednn=name) for name in ONEDNN})

    def measure() -> tuple[Outcome, str]:
        setting, described = work.once(f"probe {recipe.backbone}", probe)
        call = (f"plain_keras:{job}", recipe, work.files, *arguments)
        return apart(*call, time.time(), onednn=setting), f"{described} a step"

    name = f"peer {job} {recipe!r} {arguments}"
    return *work.once(name, measure, work.keep_peers), work.dated(name)


def compared(work: Workload, recipe: Recipe, extent: str, mine: Outcome, peer: Outcome) -> dict[str, Any]:
    """The fields that every training row has. Accuracy is level unless McNemar's exact test finds ours lower."""
    gained, lost = int((mine.right & ~peer.right).sum()), int((peer.right & ~mine.right).sum())
    p = binomtest(gained, gained + lost).pvalue if gained + lost else 1.0
    train, validation, test = work.counts
    return {
        "size": f"{train} training, {validation} validation, {test} test {work.kind}; {recipe.size} px; {extent}",
        "our_seconds": mine.seconds,
        "quality_met": bool(gained >= lost or p >= 0.05),
        "peer_accuracy": peer.accuracy,
        "our_accuracy": mine.accuracy,
        "agreement": f"Test scans right on one side only: ours {gained}, the peer's {lost} (McNemar's p = {p:.2g})",
        "peer_views": "fresh",
        "our_views": f"{recipe.views} cached",
        "parts": mine.parts,
    }


def epochs_of(recipe: Recipe) -> str:
    return " + ".join(str(stage.epochs) for stage in recipe.stages) + " epochs"


def two_stage(work: Workload) -> Iterator[Row]:
    recipe = b0_recipe(work)
    mine, (peer, onednn, dated) = ours(work, recipe), theirs(work, "train", recipe)
    yield Row(
        task="Two-stage EfficientNet-B0",
        peer=f"plain Keras{dated}",
        peer_seconds=peer.seconds,
        goal=2,
        peer_onednn=onednn,
        peer_flops=training_flops(recipe, mine.flops, work.counts, cached=False),
        our_flops=training_flops(recipe, mine.flops, work.counts, cached=True),
        **compared(work, recipe, epochs_of(recipe), mine, peer),
    )


def published_accuracy() -> float:
    return round(load_paper("scaling").tasks["four classes"].results["EfficientNet-B0"]["accuracy"], 3)


def to_accuracy(work: Workload) -> Iterator[Row]:
    recipe, target = work.recipe("recommended-oct"), published_accuracy()
    mine, (peer, onednn, dated) = ours(work, recipe), theirs(work, "train", b0_recipe(work))
    reached = [(at, seconds) for at, (seconds, score) in enumerate(peer.epochs, 1) if score >= target]
    if reached:
        seconds, until = reached[0][1], f"until its validation accuracy reached it in epoch {reached[0][0]}"
    else:
        seconds, until = (
            peer.seconds,
            f"all {len(peer.epochs)} epochs; its validation accuracy never reached it",
        )
    fields = compared(work, recipe, f"ours {epochs_of(recipe)}", mine, peer)
    yield Row(
        task=f"Time to the scaling paper's accuracy of {target:g}, recommended recipe",
        peer=f"plain Keras, the paper's recipe, {until}{dated}",
        peer_seconds=seconds,
        goal=20,
        peer_onednn=onednn,
        note=f"The peer's whole run takes {peer.seconds:.1f} s, {peer.seconds / mine.seconds:.1f} times ours, and "
        f"its test accuracy is from that run's end. Validation accuracy: ours {mine.validation_accuracy:.3f}, "
        f"the peer's highest {max(score for _, score in peer.epochs):.3f}",
        our_flops=training_flops(recipe, mine.flops, work.counts, cached=True),
        **fields | {"quality_met": bool(mine.validation_accuracy >= target)},
    )


def frozen(work: Workload) -> Iterator[Row]:
    recipe = unstopped(work.recipe("pso-transfer", backbone="mobilenet-v2", name="MobileNetV2", epochs=60))
    whole = recipe.stages[0].epochs
    timed = min(PEER_EPOCHS, whole - 1)
    mine, (peer, onednn, dated) = (
        ours(work, recipe, timed),
        theirs(work, "train", recipe.replace(epochs=timed)),
    )
    each = float(np.median(np.diff([seconds for seconds, _ in peer.epochs])))
    yield Row(
        task="Frozen MobileNetV2",
        peer=f"plain Keras, scaled from {timed} epochs{dated}",
        peer_seconds=peer.seconds + each * (whole - timed),
        goal=10,
        peer_onednn=onednn,
        note=f"The peer's {timed} epochs take {peer.seconds:.1f} s, and each further one counts as its median, "
        f"{each:.2f} s. Both accuracies are after {timed} epochs",
        peer_flops=training_flops(recipe, mine.flops, work.counts, cached=False),
        our_flops=training_flops(recipe, mine.flops, work.counts, cached=True),
        **compared(work, recipe, epochs_of(recipe), mine, peer),
    )


def swarm(work: Workload) -> Iterator[Row]:
    recipe = work.recipe("pso-transfer", backbone="mobilenet-v2", name="MobileNetV2")
    budget = Budget(2, 1) if work.small else Budget(LOCAL.tuning.particles, LOCAL.tuning.iterations)
    mine = apart(our_training.search, recipe, budget, work.scans, work.empty_folder(), time.time())
    peer, onednn, dated = theirs(work, "search", recipe, budget.particles, budget.iterations, PEER_TRIALS)
    (each, epochs), (_, our_epochs) = np.mean(peer.trials, axis=0), np.mean(mine.trials, axis=0)
    yield Row(
        task="Particle swarm over a frozen MobileNetV2",
        peer=f"pyswarm over plain Keras, scaled from {PEER_TRIALS} trials{dated}",
        peer_seconds=peer.seconds + each * (budget.trials - PEER_TRIALS),
        goal=30,
        peer_onednn=onednn,
        note=f"A trial of the peer takes {each:.1f} s and {epochs:.1f} epochs. Ours take {our_epochs:.1f} epochs, "
        f"and {len(mine.trials)} are distinct. Each accuracy is that of the side's best trial on validation scans",
        **compared(work, recipe, f"{budget.trials} trials of up to {epochs_of(recipe)}", mine, peer),
    )
