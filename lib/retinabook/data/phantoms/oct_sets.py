"""The layouts of Kermany, OCT-C8 and the Mexican DME set, with the faults that the real ones have."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from retinabook.data.phantoms.bscan import Scanner, bscan
from retinabook.data.phantoms.drawing import Drawing
from retinabook.data.phantoms.plan import Cohort, Plan

KERMANY_CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")
KERMANY_SCANNERS = tuple(Scanner(width, 248, white_borders=0.55) for width in (256, 256, 384))
C8_CLASSES = ("AMD", "CNV", "DR", "NORMAL")
C8_SCANNERS = {
    "AMD": Scanner(400, 204, zoom=1.1, floor=0.17, speckle=0.14, rgb=True),
    "DR": Scanner(300, 200, zoom=1.2, floor=0.06, speckle=0.22, gamma=1.15, rgb=True),
}
MEXICO_SCANNER = Scanner(470, 192, field=1.25, zoom=1.1, floor=0.02, speckle=0.11, gamma=0.8, rgb=True)
AUGMENTATIONS: dict[str, dict[str, Any]] = {
    "mirrored": {"mirror": True},
    "turned by 4 degrees": {"degrees": 4},
    "brightened by 15%": {"gain": 1.15},
}


def _kermany_scan(seed: int, patient: int, label: str, number: int) -> tuple[str, Callable[[], Drawing]]:
    """A scan's name and pixels depend on no other patient, so that OCT-C8 can hold the same file."""
    code = 1_000_000 + (patient * 2_654_437 + seed * 104_729) % 9_000_000
    draw = partial(bscan, (seed, 0, patient), label, number, KERMANY_SCANNERS[patient % 3])
    return f"{label}/{label}-{code}-{number}.jpeg", draw


def kermany(cohort: Cohort) -> Plan:
    plan, counts = Plan(), cohort.scan_counts()

    def label(patient: int) -> str:
        return KERMANY_CLASSES[patient % 4]

    def name(patient: int, number: int) -> str:
        return _kermany_scan(cohort.seed, patient, label(patient), number)[0]

    for patient, count in enumerate(counts):
        plan.images.update(_kermany_scan(cohort.seed, patient, label(patient), n + 1) for n in range(count))
    for patient in range(10, cohort.patients, 28):  # Drusen that have turned neovascular.
        later, draw = _kermany_scan(cohort.seed, patient, "CNV", counts[patient] + 1)
        plan.images[later] = draw
        plan.note("patient_in_two_classes", later, name(patient, 1), "DRUSEN and CNV")
    if cohort.patients >= 12:
        plan.copy(name(1, 1), name(1, counts[1] + 1), "under one patient")
        plan.copy(name(2, 1), name(6, counts[6] + 1), "under two patients")
        plan.copy(name(5, 1), name(8, counts[8] + 1), "as DME and as CNV", kind="label_conflict")
        for patient, (detail, changes) in zip((4, 9, 11), AUGMENTATIONS.items(), strict=True):
            plan.near_copy(name(patient, 1), name(patient, counts[patient] + 1), detail, **changes)
    return plan


def oct_c8(cohort: Cohort) -> Plan:
    plan, numbers = Plan(), Counter[tuple[str, str]]()
    training: dict[str, list[str]] = {label: [] for label in C8_CLASSES}

    def next_name(partition: str, label: str) -> str:
        numbers[partition, label] += 1
        file = f"{label.lower()}_{partition}_{1000 + numbers[partition, label]}.jpg"
        return f"RetinalOCT_Dataset/{partition}/{label}/{file}"

    for patient, count in enumerate(cohort.scan_counts()):
        label = C8_CLASSES[patient % 4]
        partition = _c8_partition(patient // 4, len(range(patient % 4, cohort.patients, 4)))
        scanner = C8_SCANNERS.get(label, KERMANY_SCANNERS[patient % 3])
        names = [next_name(partition, label) for _ in range(count)]
        for number, name in enumerate(names, 1):
            plan.images[name] = partial(bscan, (cohort.seed, 1, patient), label, number, scanner)
        if partition == "train":
            training[label].append(names[0])
    if cohort.patients >= 12:
        for patient in (0, 3, 7):
            label = KERMANY_CLASSES[patient % 4]
            source, draw = _kermany_scan(cohort.seed, patient, label, 1)
            plan.images[name := next_name("train", label)] = draw
            plan.note("shared_with_kermany", name, source, "byte-identical")
        plan.copy(training["CNV"][0], next_name("test", "CNV"), "in train and test")
        sources = [(label, name) for label, names in training.items() for name in names[1::8]]
        for index, (label, source) in enumerate(sources):
            detail, changes = list(AUGMENTATIONS.items())[index % 3]
            plan.near_copy(source, next_name("val" if index % 4 == 1 else "test", label), detail, **changes)
    return plan


def _c8_partition(rank: int, patients: int) -> str:
    """The last 15% of a class's patients are for testing, and the 15% before them for validation."""
    held = max(round(0.15 * patients), 1) if patients >= 3 else 0
    return "test" if rank >= patients - held else "val" if rank >= patients - 2 * held else "train"


def mexico_dme(cohort: Cohort) -> Plan:
    plan, counts, rows = Plan(), cohort.scan_counts(), []

    def listed(patient: int, number: int) -> str:
        stem, ill = f"{1200 + patient}_{'OD' if patient % 2 else 'OI'}_o_{number}", patient % 5 in (1, 3)
        rows.append((stem, int(ill), ("NPDR", "PDR", "-")[patient % 3] if ill else "0", "1408X573", "jpg"))
        return f"OCT/OCT{1 + patient // 25}/{stem}.jpg"

    first: dict[int, str] = {}
    for patient, count in enumerate(counts):
        for number in range(1, count + 1):
            name = listed(patient, number)
            disease = "DME" if rows[-1][1] else "NORMAL"
            plan.images[name] = partial(bscan, (cohort.seed, 2, patient), disease, number, MEXICO_SCANNER)
            first.setdefault(patient, name)
    if cohort.patients >= 12:
        plan.copy(first[0], listed(2, counts[2] + 1), "under two patients")
    plan.tables["OCT.csv"] = pd.DataFrame(sorted(rows), columns=["Name", "DME", "DR", "Size", "Format"])
    return plan
