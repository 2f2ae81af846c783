"""Profile: what each notebook runs, and at what scale. A misspelt setting is refused on loading."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from retinabook.errors import RetinabookError, suggest
from retinabook.models.catalogue import BACKBONES
from retinabook.recipe import Frozen, Share
from retinabook.workbook import params


def _known_backbone(name: str) -> str:
    if name not in BACKBONES:
        raise ValueError(f"there is no backbone named '{name}'. {suggest(name, BACKBONES).rstrip('.')}")
    return name


Backbone = Annotated[str, AfterValidator(_known_backbone)]
Backbones = Annotated[list[Backbone], Field(min_length=1)]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)]
Folds = Annotated[int, Field(ge=2)]


class Phantoms(Frozen):
    patients: PositiveInt
    scans_per_patient: PositiveFloat = 2


class Splitting(Frozen):
    """`redivide` returns a supplied validation part to training, and carves a new one."""

    by: Literal["patient", "image", "supplied"] = "patient"
    validation: Annotated[Share, Field(gt=0)] = 0.15
    test: Annotated[Share, Field(gt=0)] = 0.15
    folds: PositiveInt = 1
    seed: NonNegativeInt = 0
    redivide: bool = False


class Audit(Frozen):
    datasets: Annotated[list[str], Field(min_length=1)]


class Study(Frozen):
    dataset: str
    split: Splitting
    paper_split: Splitting | None


class Scaling(Study):
    variants: Backbones
    seeds: Seeds
    leak_folds: Folds
    leak_phantoms: Phantoms
    leak_size: PositiveInt


class Quality(Frozen):
    size: PositiveInt
    niqe_limit: PositiveFloat
    piqe_limit: PositiveFloat
    pristine: Path | None


class Cataract(Frozen):
    graded: str
    grades: list[str]
    split: Splitting
    steps_per_epoch: PositiveInt | None
    cohort: str
    cohort_split: Splitting
    quality: Quality


class NeoNet(Study):
    classes: list[str]
    tuned: Annotated[list[str], Field(min_length=1)]
    grid: Annotated[list[tuple[PositiveFloat, PositiveInt]], Field(min_length=1)]
    untuned: list[str]


class Tuning(Study):
    pooled_with: str
    external: str
    backbones: Backbones
    tuned: Annotated[list[Backbone], Field(min_length=2, max_length=2)]
    tune_everywhere: bool
    misfed: Backbones
    dropout: Share
    wilcoxon_folds: Folds
    particles: Annotated[int, Field(ge=2)]
    iterations: PositiveInt
    compared: Backbone
    search_seeds: Seeds


class Explanations(Frozen):
    backbones: Backbones
    per_class: PositiveInt
    score_cam_channels: PositiveInt | None
    shap_evaluations: Annotated[int, Field(ge=10)]
    scored: PositiveInt
    randomised: PositiveInt
    steps: PositiveInt
    phantoms: Phantoms
    phantom_size: PositiveInt


Runtime = Literal["eager", "predict", "tf-function", "litert", "openvino"]


class Exports(Frozen):
    scaled: list[Backbone]
    runtimes: Annotated[list[Runtime | Literal["openvino-int8"]], Field(min_length=1)]
    calibration: PositiveInt
    warm_up: PositiveInt
    repeats: PositiveInt


class Latency(Frozen):
    variants: Backbones
    others: list[Literal["neonet", "mobilenet-v2", "inception-v3", "recommended"]]
    size: PositiveInt
    runtimes: Annotated[list[Runtime], Field(min_length=1)]
    warm_up: PositiveInt
    repeats: PositiveInt
    memory: bool
    exports: Exports


class Generalisation(Frozen):
    """It trains on the scaling and cataract studies' data and splits."""

    external: str
    damage: Annotated[list[Literal["noise", "blur", "contrast", "scale", "jpeg"]], Field(min_length=1)]
    coverage: Annotated[Share, Field(gt=0)]
    prevalence: Annotated[Share, Field(gt=0)]
    training_shares: list[Annotated[Share, Field(gt=0)]]


class OwnImages(Frozen):
    example: str | None


class Profile(Frozen):
    """params/paper.yaml explains each setting."""

    name: str
    description: str
    phantoms: dict[str, Phantoms] | None
    max_images: dict[str, PositiveInt | None]
    precision: Literal["auto", "float32", "mixed_float16"]
    resamples: PositiveInt
    optional: list[Backbone]
    weight_files: dict[Backbone, str]
    minutes: list[PositiveFloat] | None
    recipes: dict[str, dict[str, Any]]
    audit: Audit
    scaling: Scaling
    cataract: Cataract
    neonet: NeoNet
    tuning: Tuning
    explanations: Explanations
    latency: Latency
    generalisation: Generalisation
    own_images: OwnImages
    scheduler: str | None = None
    mirror: Path | None = None
    downloads: bool = False


# Settings that say where work is done and kept. They change no result.
PLACES = {"scheduler", "mirror", "downloads"}

# Each notebook, and the section of the profile that it reads.
NOTEBOOKS = {
    "01_data_audit": "audit",
    "02_efficientnet_scaling": "scaling",
    "03_cataract_configurations": "cataract",
    "04_neonet": "neonet",
    "05_pso_tuning": "tuning",
    "06_explanations": "explanations",
    "07_cpu_latency": "latency",
    "08_generalisation": "generalisation",
    "09_your_own_images": "own_images",
}


def load_profile(name: str | Path, changes: Sequence[str] = ()) -> Profile:
    """A profile by name or file, with changes such as `scaling.seeds=[1, 2]`."""
    folder = params.home() / "params"
    path = params.find(name, folder, "profile")
    layers = [*params.lineage(path, folder, "profile"), {"name": path.stem}, *map(_change, changes)]
    with params.explained(f"profile {path.stem}", Profile):
        return Profile.model_validate(params.merged(*layers))


def _change(text: str) -> dict[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise RetinabookError(f"'{text}' is not a change. Write KEY=VALUE, such as scaling.seeds=[1,2].")
    steps = reversed(key.strip().split("."))
    return reduce(lambda inner, step: {step: inner}, steps, params.parse(value, f"The value of {key}"))
