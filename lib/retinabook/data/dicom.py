"""The little that is taken from a DICOM file: its pixels, and whose they are. pydicom loads on first use."""

import logging
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

PLACEHOLDER = re.compile(r"|anon|anonymous|anonymi[sz]ed|unknown|none|removed", re.IGNORECASE)


class Unsupported(Exception):
    """A sound DICOM file whose pixels can't be had. The message holds nothing about the patient."""


@dataclass(frozen=True)
class Header:
    """`patient` is the raw id. It stays in memory, and is replaced before a manifest is made."""

    width: int
    height: int
    frames: int
    bits: int | None
    photometric: str
    eye: str
    patient: str = field(repr=False)

    @property
    def inverted(self) -> bool:
        return self.photometric == "MONOCHROME1"

    @property
    def mode(self) -> str:
        """The colour mode, in Pillow's words."""
        if self.photometric.startswith("MONOCHROME"):
            return "L" if self.bits == 8 else "I;16"
        return "P" if self.photometric == "PALETTE COLOR" else "RGB"


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def header(path: Path) -> Header:
    tags = _pydicom().dcmread(path, stop_before_pixels=True)
    if "Rows" not in tags:
        raise Unsupported("it is a DICOM file with no image")
    photometric = str(tags.PhotometricInterpretation)
    stored = int(tags.get("BitsStored") or 16)
    name, born = str(tags.get("PatientName") or "").strip("^ "), str(tags.get("PatientBirthDate") or "")
    patient = str(tags.get("PatientID") or "").strip()
    if PLACEHOLDER.fullmatch(patient):
        patient = f"{name}|{born}" if born and not PLACEHOLDER.fullmatch(name) else ""
    side = str(tags.get("ImageLaterality") or tags.get("Laterality"))
    return Header(
        width=int(tags.Columns),
        height=int(tags.Rows),
        frames=int(tags.get("NumberOfFrames") or 1),
        bits=stored if stored < 16 and photometric != "PALETTE COLOR" else None,
        photometric=photometric,
        eye={"L": "left", "R": "right"}.get(side, ""),
        patient=patient,
    )


def arrays(path: Path, header: Header, start: int) -> Iterator[np.ndarray]:
    """Stored values, frame by frame. Display windows are not applied, because they clip."""
    pydicom = _pydicom()
    tags = pydicom.dcmread(path, stop_before_pixels=True)
    syntax = tags.file_meta.TransferSyntaxUID
    if not pydicom.pixels.get_decoder(syntax).is_available:
        raise Unsupported(f"its compression ({syntax.name}) needs `pip install python-gdcm`")
    if start >= header.frames:
        return
    source = pydicom.dcmread(path) if syntax.is_deflated else path
    count = start
    for values in pydicom.pixels.iter_pixels(source, indices=range(start, header.frames) if start else None):
        count += 1
        yield pydicom.pixels.apply_color_lut(values, tags) if header.mode == "P" else values
    if count < header.frames:
        raise EOFError


@cache
def _pydicom() -> ModuleType:
    """pydicom's warnings and log lines quote malformed values, which may be names or birth dates."""
    import pydicom
    import pydicom.pixels

    pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
    logging.getLogger("pydicom").disabled = True
    warnings.filterwarnings("ignore", module="pydicom")
    return pydicom
