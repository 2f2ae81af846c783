"""The layouts and tables of ODIR-5K and CSDI."""

from functools import partial
from string import ascii_uppercase

import numpy as np
import pandas as pd

from retinabook.data.phantoms.fundus import DISC_RADIUS, FIELD, Eye, photograph
from retinabook.data.phantoms.plan import Cohort, Plan

ODIR_CODES = "NDGCAHMO"
ODIR_FOLDER = "../input/ocular-disease-recognition-odir5k/ODIR-5K/Training Images"
KEYWORDS = {"N": "normal fundus", "C": "cataract", "D": "moderate non proliferative retinopathy"}
# Each eye's finding, for 20 patients in turn. "DD" is outside the cataract paper's cohort.
ODIR_FINDINGS = (
    *("CC", "NN", "NN", "NN", "DD", "CN", "NN", "NN", "ND", "NN"),
    *("CC", "NN", "NN", "NN", "NN", "CC", "NN", "DD", "NN", "NN"),
)
CSDI_WIDTH = 384


def odir5k(cohort: Cohort) -> Plan:
    plan, rows = Plan(), []
    for patient in range(cohort.patients):
        key = (cohort.seed, 3, patient)
        rng = np.random.default_rng([*key, 4])
        findings = dict(
            zip(("left", "right"), rng.permutation(list(ODIR_FINDINGS[patient % 20])), strict=True)
        )
        codes = set(findings.values()) - {"N"} or {"N"}
        age = int(np.clip(rng.normal(67 if "C" in codes else 56, 11), 20, 91))
        person = {
            "ID": patient,
            "Patient Age": age,
            "Patient Sex": rng.choice(["Female", "Male"]),
            **{f"{side.title()}-Fundus": f"{patient}_{side}.jpg" for side in findings},
            **{f"{side.title()}-Diagnostic Keywords": KEYWORDS[code] for side, code in findings.items()},
            **{code: int(code in codes) for code in ODIR_CODES},
        }
        for side, code in findings.items():
            # Lenses cloud with age, so the mildest cataracts overlap the oldest normal eyes.
            opacity = rng.uniform(0.25, 1) if code == "C" else min(rng.gamma(2, age / 900), 0.5)
            file = f"{patient}_{side}.jpg"
            eye = Eye(key, side == "right", opacity, retinopathy=code == "D")
            plan.images[f"preprocessed_images/{file}"] = partial(photograph, eye)
            target = str([int(code == other) for other in ODIR_CODES])
            own = {"filepath": f"{ODIR_FOLDER}/{file}", "labels": f"['{code}']", "target": target}
            rows.append(person | own | {"filename": file})
    plan.tables["full_df.csv"] = pd.DataFrame(rows)
    return plan


def csdi(cohort: Cohort) -> Plan:
    plan, rows = Plan(), []
    for patient, count in enumerate(cohort.scan_counts()):
        key = (cohort.seed, 4, patient)
        rng = np.random.default_rng([*key, 4])
        lens = rng.uniform(*((0, 3), (3, 5), (5, 7), (7, 10))[patient % 4])
        anonymous = patient % 5 == 4
        for right in rng.permutation([True, False])[: 1 if anonymous else count].tolist():
            truth = np.clip(lens + rng.normal(0, 0.4), 0, 10)
            score = np.clip(round(2 * (truth + rng.normal(0, 0.5))) / 2, 0, 10)
            if anonymous:
                file = f"{'NL' if score < 3 else 'cataract'}_{patient:03}.png"
            else:
                file = _initials(patient) + (("-OS", "-OD") if patient % 2 else ("2", "1"))[right] + ".jpg"
            eye = Eye(key, right, float(truth / 10))
            plan.images[f"original_images/{file}"] = partial(photograph, eye, CSDI_WIDTH)
            rows.append({"id": file, "score": float(score)} | _csdi_details(eye))
    plan.tables["CSDI_annotations.csv"] = pd.DataFrame(rows)
    return plan


def _initials(patient: int) -> str:
    """PAA, PAB and so on, with a third letter once two run out."""
    return "P" + "".join(ascii_uppercase[int(digit, 26)] for digit in np.base_repr(patient, 26).zfill(2))


def _csdi_details(eye: Eye) -> dict[str, object]:
    margin, visible = (CSDI_WIDTH - FIELD) // 2, eye.opacity < 0.95
    corners = (eye.disc + np.array([[-DISC_RADIUS], [DISC_RADIUS]]) + 1) * FIELD / 2 + (margin, 0)
    boxes = ("x1", "y1", "x2", "y2")
    field = (margin, 0, margin + FIELD, FIELD)
    disc = corners.astype(int).ravel().tolist() if visible else [-1] * 4
    return {
        "English_diagnosis": "Synthetic image.",
        "Chinese_diagnosis": "合成图像。",
        "original_image_width": CSDI_WIDTH,
        "original_image_height": FIELD,
        **{f"fundus_region_{name}": value for name, value in zip(boxes, field, strict=True)},
        "optic_disc_clear": "visible" if visible else "not_visible",
        **{f"optic_disc_{name}": value for name, value in zip(boxes, disc, strict=True)},
    }
