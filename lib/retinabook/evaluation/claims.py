"""A paper's claim as a range for one quantity, judged by where its 95% interval lies."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from retinabook.evaluation.cases import cases_by_seed
from retinabook.evaluation.comparisons import difference
from retinabook.evaluation.metrics import metric_title
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES, TAIL, bootstrap, percentiles
from retinabook.evaluation.scores import score
from retinabook.recipe import Frozen

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE = (
    "supported",
    "contradicted",
    "inconclusive",
    "not testable",
)


class Claim(Frozen):
    """See params/published.yaml for the fields."""

    text: str
    task: str | None = None
    model: str
    metric: str
    other: str | None = None
    other_metrics: tuple[str, ...] = ()
    within: float | None = None
    above: float | None = None
    below: float | None = None

    @property
    def rule(self) -> str:
        rival = "each other model's" if self.other == "*" else self.other and f"{self.other}'s"
        rival = "each other class's" if self.other_metrics else rival
        limits = [
            f"{word} {limit:.4g}"
            for word, limit in (("above", self.above), ("below", self.below))
            if limit is not None
        ]
        return f"{metric_title(self.metric)}{f' minus {rival}' if rival else ''} {' and '.join(limits)}"


@dataclass(frozen=True)
class Finding:
    """For a claim against several rivals, the figures are those of the rival least favourable to it."""

    outcome: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def outcome(claim: Claim, low: float, high: float) -> str:
    floor = -math.inf if claim.above is None else claim.above
    ceiling = math.inf if claim.below is None else claim.below
    if floor < low and high < ceiling:
        return SUPPORTED
    return CONTRADICTED if high < floor or ceiling < low else INCONCLUSIVE


def judge(claim: Claim, predictions: Predictions, resamples: int = RESAMPLES) -> Finding | None:
    """None where the claim's models or classes were not run.

    A claim against several rivals is supported only if it holds against each. It is contradicted only on
    intervals widened by Bonferroni's rule, since one of many rivals may win by luck.
    """
    rivals = [name for name in predictions.models if name != claim.model and claim.other in ("*", name)]
    classes = {metric.partition(":")[2] for metric in (claim.metric, *claim.other_metrics)} - {""}
    if (
        claim.model not in predictions.models
        or (claim.other and not rivals)
        or classes - set(predictions.classes)
    ):
        return None
    found = _intervals(claim, predictions, rivals, resamples)
    findings = [Finding(outcome(claim, low, high), value, low, high) for value, low, high in found]
    nearest = sorted(findings, key=lambda finding: finding.value, reverse=claim.above is None)[0]
    stretch = NormalDist().inv_cdf(TAIL / len(found)) / NormalDist().inv_cdf(TAIL)
    widened = [outcome(claim, v - (v - low) * stretch, v + (high - v) * stretch) for v, low, high in found]
    if CONTRADICTED in widened:
        return findings[widened.index(CONTRADICTED)]
    return replace(
        nearest, outcome=SUPPORTED if {f.outcome for f in findings} == {SUPPORTED} else INCONCLUSIVE
    )


def _intervals(
    claim: Claim, predictions: Predictions, rivals: list[str], resamples: int
) -> list[tuple[float, ...]]:
    if rivals:
        gaps = [
            difference(predictions, claim.model, rival, claim.metric, resamples=resamples) for rival in rivals
        ]
        return [tuple(gap.loc[0, ["difference", "low", "high"]]) for gap in gaps]
    if claim.other_metrics:
        metrics, cases = [claim.metric, *claim.other_metrics], cases_by_seed(predictions, claim.model)
        (found,) = bootstrap([cases], predictions.classes, metrics, resamples, 0)
        return [
            (found.value[0] - found.value[k], *percentiles(found.draws[:, 0] - found.draws[:, k]))
            for k in range(1, len(metrics))
        ]
    return [
        tuple(score(predictions.of(claim.model), [claim.metric], resamples).loc[0, ["value", "low", "high"]])
    ]
