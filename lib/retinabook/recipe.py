"""Recipe: everything that decides one training, frozen and validated."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

Share = Annotated[float, Field(ge=0, lt=1)]
Preprocessing = Literal["resize", "oct", "fundus"]


class Frozen(BaseModel):
    """Settings that can't change after they are made, and that refuse a misspelt name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


class Augmentation(Frozen):
    """Limits of the random changes to a training image: degrees, or shares of its size and contrast.

    The last four imitate other scanners: their axial scale, grey curve, sharpness and speckle.
    """

    flip: bool = False
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    translation: Share = 0
    zoom: Share = 0
    contrast: Share = 0
    stretch: Share = 0
    gamma: Share = 0
    blur: Share = 0
    noise: Share = 0


class Dense(Frozen):
    """A hidden layer: dense with ReLU, then BatchNorm if asked, then dropout."""

    units: PositiveInt
    batch_norm: bool = False
    dropout: Share = 0


class Head(Frozen):
    """What follows the backbone: [3×3 convolution], pooling, [BatchNorm], dropout, hidden layers, logits.

    After any stages, a `logistic` or `ordinal` solver fits the logits afresh. `penalty` is logistic's L2 weight.
    """

    convolution: PositiveInt | None = None
    pooling: Literal["average", "average-max", "flatten", "max-flatten"] = "average"
    batch_norm: bool = False
    dropout: Share = 0
    hidden: tuple[Dense, ...] = ()
    solver: Literal["gradient", "logistic", "ordinal"] = "gradient"
    penalty: PositiveFloat = 30

    @property
    def only_pools(self) -> bool:
        """Whether nothing with weights comes before the maps are reduced to one value per channel."""
        return self.pooling.startswith("average") and not self.convolution


class Stage(Frozen):
    """One optimiser's life. `train` is `head`, `all`, the upper share of the backbone's convolutions, or
    the start of the name of the first layer to train. It keeps its best epoch, or with `cosine` its last."""

    train: Annotated[float, Field(gt=0, lt=1)] | str = "head"
    epochs: PositiveInt
    learning_rate: PositiveFloat
    cosine: bool = False
    patience: PositiveInt | None = None
    plateau_patience: PositiveInt | None = None
    plateau_factor: Annotated[float, Field(gt=0, lt=1)] = 0.5


class Recipe(Frozen):
    """`name` labels results and `assumed` lists what a paper left open. Neither changes the training.

    `pooled` names the layers whose maps feed the head, and the backbone ends at the last of them.
    """

    SHORTHANDS: ClassVar = ("epochs", "learning_rate", "dropout")

    name: str
    backbone: str
    weights: str = "hub"
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    preprocessing: Preprocessing = "resize"
    input_scale: PositiveFloat = 1
    pooled: tuple[str, ...] = ()
    head: Head = Head()
    stages: tuple[Stage, ...] = ()
    optimizer: Literal["adam", "adamw"] = "adam"
    weight_decay: Share = 0
    batch_size: Annotated[int, Field(ge=2)] = 32
    label_smoothing: Share = 0
    class_weights: bool = False
    balance: Annotated[float, Field(ge=0, le=1)] = 0
    repeat_last_class: Annotated[float, Field(ge=1, le=100)] = 1
    batch_norm_momentum: Share | None = None
    steps_per_epoch: PositiveInt | None = None
    monitor: Literal["loss", "accuracy"] = "loss"
    augmentation: Augmentation = Augmentation()
    views: Literal["fresh"] | PositiveInt = "fresh"
    seed: Annotated[int, Field(ge=0)] = 42
    assumed: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weight_decay and self.optimizer != "adamw":
            raise ValueError("weight_decay needs optimizer: adamw")
        if not self.stages and self.head.solver == "gradient":
            raise ValueError("a recipe needs stages, or a head whose solver is logistic or ordinal")
        if self.pooled and not self.head.only_pools:
            raise ValueError(
                "pooled layers need a head with average or average-max pooling and no convolution"
            )
        return self

    @property
    def augments(self) -> bool:
        return self.augmentation != Augmentation()

    def replace(self, **changes: Any) -> Self:
        """A validated copy. `head` and `augmentation` take just the fields that change.

        Three shorthands reach inside: `epochs` and `learning_rate` take one value or one per stage, and
        `dropout` sets the rate after every hidden layer, or before the logits if there is none.
        """
        fields = self.model_dump()
        for key, value in changes.items():
            if key in ("epochs", "learning_rate"):
                values = value if isinstance(value, list | tuple) else [value] * len(fields["stages"])
                if len(values) != len(fields["stages"]):
                    raise ValueError(f"{key} needs one value, or {len(fields['stages'])}: one for each stage")
                fields["stages"] = [
                    {**stage, key: v} for stage, v in zip(fields["stages"], values, strict=True)
                ]
            elif key == "dropout":
                for layer in fields["head"]["hidden"] or [fields["head"]]:
                    layer["dropout"] = value
            elif key in ("head", "augmentation") and isinstance(value, Mapping):
                fields[key] |= value
            else:
                fields[key] = value
        return self.model_validate(fields)
