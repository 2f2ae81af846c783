"""The methods paragraph, and the facts that CLAIM and TRIPOD+AI ask for, filled from a run."""

import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from retinabook.data.splits import ROLES, Split
from retinabook.models.catalogue import backbone
from retinabook.recipe import Recipe
from retinabook.training.job import Job
from retinabook.workbook.own.appraisal import Appraisal

PREPROCESSING = {
    "resize": "resized",
    "oct": "cleared of white borders, levelled to their background, cropped to the retina and resized",
    "fundus": "cropped to the field of view and resized",
}
SOLVERS = {
    "gradient": "",
    "logistic": "The last layer was fitted by L2-penalised logistic regression on standardised features.",
    "ordinal": "The last layer was fitted by ridge regression on the grade, then logistic regression on that score.",
}
AUTHORS = "For the authors to state"


def training_facts(split: Split, job: Job) -> dict[str, Any]:
    """What a model's folder says of its training. It names no image, patient or path."""
    dataset, run = split.dataset, job.run.facts
    recipe = job.recipe.replace(weights=Path(job.recipe.weights).name)
    return {
        "run": job.run.id,
        "date": datetime.date.today().isoformat(),
        "data": dataset.title,
        "protocol": split.protocol,
        "has_patients": dataset.has_patients,
        "parts": {role: _census(split.rows(role)) for role in ROLES},
        "recipe": recipe.model_dump(mode="json"),
        **{name: run[name] for name in ("weights", "precision", "seconds", "versions")},
    }


def methods(found: Appraisal) -> str:
    facts, guards = found.model.facts, found.model.safeguards
    parts, recipe = facts["parts"], Recipe.model_validate(facts["recipe"])
    sentences = [
        f"A classifier of {', '.join(found.model.classes)} was developed on {facts['data']} ({facts['protocol']}), "
        f"with {parts['train']} for training and {parts['validation']} for validation.",
        "Copies of an image were kept in one part.",
        f"Images were {PREPROCESSING[recipe.preprocessing]} to {recipe.size} × {recipe.size} pixels.",
        _network(facts),
        _fitting(recipe),
        _imbalance(recipe),
        f"On the validation images alone, a temperature of {guards['temperature']:.2f} was fitted, with thresholds "
        f"that aim to refer {guards['referral_share']:.0%} of images and to give "
        f"{guards['coverage']:.0%} prediction sets.",
        f"The frozen model was tested on {found.dataset.title} ({found.after.protocol}): {_census(found.answers)}.",
        "".join(f"{old} counted as {new}. " for old, new in found.merged.items()).strip(),
        f"Accuracy was {found.figure('accuracy')}, balanced accuracy {found.figure('balanced_accuracy')} and the "
        f"AUC {found.figure('auc')}, with 95% intervals from 2,000 bootstrap resamples of patients, or of images "
        "without a patient id.",
        f"The software was {_software(facts)}.",
    ]
    return " ".join(filter(None, sentences))


def checklist(found: Appraisal) -> pd.DataFrame:
    """By topic, since the guidelines' item numbers differ. What no run can know is left to the authors."""
    facts, dataset, answers = found.model.facts, found.dataset, found.answers
    recipe, excluded = Recipe.model_validate(facts["recipe"]), dataset.excluded["kind"].value_counts()
    rows = {
        "Development data": facts["data"],
        "Partitions, and the level at which they are disjoint": facts["protocol"],
        "Training set": facts["parts"]["train"],
        "Validation set": facts["parts"]["validation"],
        "Test set": f"{dataset.title}, {found.after.protocol}: {_census(answers)}",
        "Exclusions and missing images": "; ".join(
            f"{n} {kind.replace('_', ' ')}" for kind, n in excluded.items()
        )
        or "None",
        "Outcome": f"One of {', '.join(found.after.classes)}",
        "Predictors and preprocessing": f"Pixels alone, {PREPROCESSING[recipe.preprocessing]} to {recipe.size} px",
        "Model and initialisation": _network(facts),
        "Training, augmentation and selection": _fitting(recipe),
        "Class imbalance": _imbalance(recipe) or "Natural sampling, without weights",
        "Output and thresholds": "The likeliest class; "
        + ", ".join(f"{k} {v:.3g}" for k, v in found.model.safeguards.items()),
        "Discrimination": f"AUC {found.figure('auc')}; accuracy {found.figure('accuracy')}",
        "Calibration": f"Expected calibration error {found.figure('ece')}; Brier score {found.figure('brier')}",
        "Uncertainty": "95% percentile bootstrap intervals, resampling patients with their copies",
        "Subgroups and fairness": ", ".join(found.subgroups["subgroup"].unique())
        if len(found.subgroups)
        else "No subgroup columns were given",
        "Poor or unsuitable input": f"{(answers['answer'] == '').sum()} test images would get no label, "
        f"and {(answers['reason'] != '').sum()} be referred",
        "Software": _software(facts),
    }
    unknown = (
        "Setting, dates, eligibility and acquisition protocol",
        "Reference standard, graders, blinding and agreement",
        "Sample size rationale",
        "Intended use and users",
        "Ethics, consent, de-identification and patient involvement",
        "Registration, protocol, funding, conflicts, and data and code sharing",
    )
    return pd.DataFrame((rows | dict.fromkeys(unknown, AUTHORS)).items(), columns=["Topic", "Fact"])


def _census(rows: pd.DataFrame) -> str:
    known = rows["patient"] != ""
    who = f" of {rows['patient'][known].nunique():,} patients" * bool(known.any())
    who += f", {(~known).sum():,} without a patient id" * bool((~known).any())
    classes = ", ".join(f"{label} {n:,}" for label, n in rows["label"].value_counts().sort_index().items())
    return f"{len(rows):,} images{who} ({classes})"


def _network(facts: dict[str, Any]) -> str:
    recipe = Recipe.model_validate(facts["recipe"])
    start = "random weights" if recipe.weights == "none" else f"the weights {facts['weights']}"
    depths = f", with features pooled from {', '.join(recipe.pooled)}" * bool(recipe.pooled)
    return f"The network was {backbone(recipe.backbone).title}, from {start}{depths}."


def _fitting(recipe: Recipe) -> str:
    optimiser = {"adam": "Adam", "adamw": "AdamW"}[recipe.optimizer]
    sentences = [
        f"Training ({stage.train if stage.train in ('head', 'all') else f'from {stage.train}'}) used {optimiser} at "
        f"{stage.learning_rate:g} in batches of {recipe.batch_size}, for "
        + (
            f"{stage.epochs} epochs with cosine decay."
            if stage.cosine
            else f"up to {stage.epochs} epochs, keeping the best validation {recipe.monitor}."
        )
        for stage in recipe.stages
    ] or ["The backbone was frozen."]
    if changes := list(recipe.augmentation.model_dump(exclude_defaults=True)):
        sentences.append(
            f"Augmentation ({', '.join(changes)}) gave {recipe.views} views of each training image."
        )
    return " ".join([*sentences, SOLVERS[recipe.head.solver]]).strip()


def _imbalance(recipe: Recipe) -> str:
    remedies = {
        "Classes were weighted equally, so probabilities assume equal prevalence.": recipe.class_weights,
        f"Each class was oversampled by its shortfall to the power {recipe.balance:g}.": recipe.balance,
        f"The last class was shown {recipe.repeat_last_class:g} times as often.": recipe.repeat_last_class
        > 1,
    }
    return " ".join(sentence for sentence, used in remedies.items() if used)


def _software(facts: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {facts['versions'][name]}" for name in ("retinabook", "tensorflow", "keras", "openvino")
    )
