"""Which column of a user's table plays which role."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from retinabook.data.tables import key, read_table
from retinabook.errors import RetinabookError, suggest

# For each role, the headings that surely mean it, then those that mean it only when no sure one is there.
HEADINGS = {
    "image": (
        "image images imagename imagefile imagefilename imagepath img imgname imgpath file files filename "
        "filenames fname filepath path relativepath",
        "imageid imgid fileid idcode scan scanname scanid photo picture name id",
    ),
    "label": (
        "label labels class classname classlabel diagnosis dx",
        "disease category condition grade severity level target groundtruth finding outcome",
    ),
    "patient": (
        "patient patientid patientno patientnr patientnumber patientcode patid pid ptid subject subjectid "
        "participant participantid personid",
        "mrn hospitalnumber case caseid person patientname",
    ),
    "partition": ("split datasplit", "partition subset set role"),
    "eye": ("eye laterality eyeside", "side"),
    "visit": ("visit visitid visitno visitnumber", "timepoint"),
    "volume": ("volume volumeid", "series seriesid"),
    "site": ("site siteid", "centre center clinic hospital"),
    "device": ("device deviceid", "scanner camera machine vendor manufacturer"),
    "age": ("age ageyears patientage", ""),
    "sex": ("sex patientsex", "gender"),
    "score": ("score", ""),
    "frame": ("frame", ""),
    "group": ("", ""),
}
PATIENT_ID = re.compile(r"(patient|subject|participant).*(id|identifier|no|nr|num|number|code|ref|key)$")
SAVED_SPLIT = ("image", "label", "patient", "group", "split")


def read_roles(path: Path, columns: Mapping[str, str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and the heading for each role that it has. `columns` overrides the guess, and "" unsets it."""
    columns = {"partition" if role == "split" else role: heading for role, heading in columns.items()}
    if unknown := [role for role in columns if role not in HEADINGS]:
        raise RetinabookError(
            f"A column cannot have the role '{unknown[0]}'. {suggest(unknown[0], HEADINGS)}"
        )
    known = {role: {*" ".join(tiers).split(), key(columns.get(role, ""))} for role, tiers in HEADINGS.items()}

    def score(keys: set[str]) -> int:
        roles = {role for role, names in known.items() if keys & names - {""}}
        return len(roles) if "image" in roles else 0

    table = read_table(path, score, "a column of images, such as 'image' or 'filename'")
    if set(SAVED_SPLIT) <= set(table.columns):
        columns = {role: role for role in HEADINGS if role in table} | {"partition": "split"} | columns
    chosen = {role: _named(path, table, heading) for role, heading in columns.items() if heading}
    free = table.drop(columns=list(chosen.values()))
    guessed = {role: _guess(path, free, role) for role in HEADINGS if role not in columns}
    roles = {role: heading for role, heading in (chosen | guessed).items() if heading}
    if "patient" not in roles and "patient" not in columns:
        _refuse_possible_patients(path, table.drop(columns=list(roles.values())))
    return table, roles


def _named(path: Path, table: pd.DataFrame, heading: str) -> str:
    for column in table.columns:
        if key(column) == key(heading):
            return column
    raise RetinabookError(f"{path.name} has no column '{heading}'. {suggest(heading, table.columns)}")


def _guess(path: Path, table: pd.DataFrame, role: str) -> str:
    tiers = [[column for column in table.columns if key(column) in tier.split()] for tier in HEADINGS[role]]
    if role == "patient":
        tiers.insert(1, [column for column in table.columns if PATIENT_ID.search(key(column))])
    found = next(filter(None, tiers), [""])
    if any(not table[column].equals(table[found[0]]) for column in found[1:]):
        raise RetinabookError(
            f"In {path.name}, the {role} could be in {' or '.join(map(repr, found))}. "
            f"Say which, as in --column {role}={found[0]}, or rename the other."
        )
    return found[0]


def _refuse_possible_patients(path: Path, unused: pd.DataFrame) -> None:
    """Ignoring a column of patients would put one person on both sides of a split."""
    for column in unused.columns:
        if key(column) == "id" and unused.loc[unused[column] != "", column].duplicated().any():
            raise RetinabookError(
                f"In {path.name}, values of '{column}' repeat, so they may be patients. If they are, call the "
                "column 'patient'. If not, give it another name."
            )
