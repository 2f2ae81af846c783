"""A job's network, divided for each stage into a frozen trunk and the tail that the training step holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from retinabook.models.backend import keras
from retinabook.models.heads import FEATURES, POOLED, attach_head
from retinabook.models.network import build_network, first_trained, last_cut_before, with_embedding
from retinabook.training.feed import Feed
from retinabook.training.job import Job
from retinabook.training.trunk import AVERAGED, LAST_MAP, Trunk, predict_filled


@dataclass(frozen=True)
class Tail:
    """`model` gives logits; `scorer` shares its layers and appends the embedding to them."""

    trunk: Trunk | None
    model: keras.Model
    scorer: keras.Model

    def score(self, feed: Feed, view: int = 0) -> np.ndarray:
        step = 16 if self.trunk is None or self.trunk.cut != AVERAGED else 256
        batches = (
            feed.batch(np.arange(at, min(at + step, len(feed))), view) for at in range(0, len(feed), step)
        )
        return np.concatenate([predict_filled(self.scorer, batch, step) for batch in batches])


class Learner:
    """Where every stage trains only the head, `network` is just the head, and no backbone is built."""

    def __init__(self, job: Job) -> None:
        self.job, recipe = job, job.recipe
        self.pretrained = job.weights.source != "none"
        self._tails: dict[str | None, Tail] = {}
        self._head_cut = AVERAGED if recipe.head.only_pools else LAST_MAP
        self._head_only = self.pretrained and all(stage.train == "head" for stage in recipe.stages)
        if self._head_only:
            example = self.feed(job.validation, self._trunk(self._head_cut)).batch(np.arange(1))
            features = keras.Input(example.shape[1:])
            self.network = keras.Model(
                features, attach_head(features, recipe.head, len(job.classes), recipe.seed)
            )
        else:
            self.network = build_network(recipe, len(job.classes), job.weights)
        for layer in self.network.layers:
            if isinstance(layer, keras.layers.BatchNormalization) and recipe.batch_norm_momentum is not None:
                layer.momentum = recipe.batch_norm_momentum
        self._cuts = [self._cut(stage) for stage in range(len(recipe.stages) or 1)]

    def feed(self, rows: pd.DataFrame, trunk: Trunk | None, training: bool = False) -> Feed:
        return Feed(rows, self.job.recipe, trunk, self.job.cache, training=training)

    def tail(self, stage: int = -1) -> Tail:
        """The last stage's tail holds every layer that any stage trains."""
        cut = self._cuts[stage]
        if cut not in self._tails:
            network = self.network
            layer = {AVERAGED: POOLED, LAST_MAP: FEATURES}.get(cut or "", cut)
            start = network.input if cut is None or self._head_only else network.get_layer(layer).output
            trunk = None if cut is None else self._trunk(cut)
            self._tails[cut] = Tail(trunk, keras.Model(start, network.output), with_embedding(network, start))
        return self._tails[cut]

    def _cut(self, stage: int) -> str | None:
        """The trunk ends before every layer that this stage or an earlier one trains."""
        so_far = self.job.recipe.stages[: stage + 1]
        if not self.pretrained:
            return None
        if all(earlier.train == "head" for earlier in so_far):
            return self._head_cut
        return last_cut_before(self.network, min(first_trained(self.network, earlier) for earlier in so_far))

    def _trunk(self, cut: str) -> Trunk:
        job, recipe = self.job, self.job.recipe
        pooling = (recipe.pooled, recipe.head.pooling) if cut == AVERAGED else ((), "average")
        return Trunk(
            recipe.backbone,
            job.weights,
            recipe.size,
            cut,
            job.cache,
            recipe.input_scale,
            job.precision,
            *pooling,
        )
