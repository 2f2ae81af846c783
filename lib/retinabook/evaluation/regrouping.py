"""The same predictions at a coarser grain: fewer classes, or one case for each patient."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.cases import mean_by
from retinabook.evaluation.predictions import Predictions


def regroup(predictions: Predictions, mapping: Mapping[str, str]) -> Predictions:
    """Merge classes by adding their probabilities. The new classes are in the order that `mapping` names them.

    Labels are mapped likewise. `mapping` may add labels that the model lacks; a new class's name stays.
    """
    old, new = predictions.classes, tuple(dict.fromkeys(mapping.values()))
    if left := [name for name in old if name not in mapping]:
        raise RetinabookError(
            f"The mapping leaves out {', '.join(left)}. Give every class of the model a place."
        )
    members = {target: [k for k, name in enumerate(old) if mapping[name] == target] for target in new}
    if empty := [target for target in new if not members[target]]:
        raise RetinabookError(
            f"None of the model's classes ({', '.join(old)}) becomes {', '.join(empty)}. Map at least one to it."
        )
    labels = predictions.table["label"].map({name: name for name in new} | dict(mapping))
    if len(unknown := predictions.table["label"][labels.isna()].unique()):
        raise RetinabookError(
            f"Some images are labelled {', '.join(map(repr, unknown))}, which maps to none of {', '.join(new)}. "
            "Add those labels to the mapping or leave their images out."
        )
    logits = predictions.logits
    merged = {f"logit_{target}": logsumexp(logits[:, members[target]], axis=1) for target in new}
    table = predictions.table.drop(columns=[f"logit_{name}" for name in old]).assign(label=labels, **merged)
    return replace(predictions, table=table, classes=new)


def binary(
    predictions: Predictions, positive: Sequence[str], names: tuple[str, str] = ("NORMAL", "DME")
) -> Predictions:
    """Two classes: the `positive` ones become the second of `names`, and all others the first."""
    classes, chosen = predictions.classes, [positive] if isinstance(positive, str) else positive
    for name in chosen:
        if name not in classes:
            raise RetinabookError(f"The model has no class '{name}'. {suggest(name, classes)}")
    negative = [name for name in classes if name not in chosen]
    if not chosen or not negative:
        raise RetinabookError(f"Name some of {', '.join(classes)} as positive, but not all.")
    return regroup(predictions, dict.fromkeys(negative, names[0]) | dict.fromkeys(chosen, names[1]))


def by_patient(predictions: Predictions) -> Predictions:
    """One row for each run, patient and label, with the mean probability. Without an id, a group is a patient.

    A column on which a patient's images differ, such as `eye`, is left blank.
    """
    logits = [f"logit_{name}" for name in predictions.classes]
    table = predictions.table.drop(columns=["volume", *logits], errors="ignore")
    patient = table["patient"].where(table["patient"].fillna("") != "", table["group"])
    table = table.assign(image=patient.astype(str) + " (" + table["label"].astype(str) + ")")
    case = table.groupby(["run", "model", "seed", "fold", "role", "image"], sort=False).ngroup().to_numpy()
    cases = table.groupby(case)
    facts = cases.first().where(cases.nunique() <= 1).assign(group=cases["group"].first())
    means = pd.DataFrame(mean_by(case, predictions.probabilities), columns=logits)
    table = facts.join(np.log(means.clip(lower=np.finfo(float).tiny))).reset_index(drop=True)
    return replace(predictions, table=table, embeddings=None)
