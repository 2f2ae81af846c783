"""Every backbone's name, source and input convention. Reading it does not start Keras."""

from dataclasses import dataclass

from retinabook.errors import RetinabookError, suggest


@dataclass(frozen=True)
class Scaling:
    """What a first convolution expects: (pixel − mean) / spread, for red, green and blue in 0..255."""

    mean: tuple[float, float, float]
    spread: tuple[float, float, float]


UNIT = Scaling((0, 0, 0), (255, 255, 255))
SIGNED = Scaling((127.5, 127.5, 127.5), (127.5, 127.5, 127.5))
SIGNED_128 = Scaling((128, 128, 128), (128, 128, 128))
IMAGENET = Scaling((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
CAFFE = Scaling((123.68, 116.779, 103.939), (1, 1, 1))


@dataclass(frozen=True)
class Checkpoint:
    """A timm repository, and how its network differs from the Keras one of the same name.

    `symmetric` networks pad equally on all sides and count the padding in an average, as PyTorch does.
    A ResNet with `late_stride` halves its map in a block's 3×3 convolution, not in the one before.
    """

    repository: str
    scaling: Scaling = IMAGENET
    epsilon: float = 1e-5
    symmetric: bool = True
    late_stride: bool = False


@dataclass(frozen=True)
class Backbone:
    """`application` is its name in `keras.applications`, and `keras_file` its ImageNet file there."""

    title: str
    min_size: int = 32
    scaling: Scaling = UNIT
    application: str | None = None
    keras_file: str | None = None
    hub: Checkpoint | None = None

    @property
    def pretrained(self) -> bool:
        return self.hub is not None


def _efficientnet(n: int) -> Backbone:
    hub = Checkpoint(f"timm/tf_efficientnet_b{n}.aa_in1k", epsilon=1e-3, symmetric=False)
    return Backbone(
        f"EfficientNet-B{n}",
        scaling=IMAGENET,
        application=f"EfficientNetB{n}",
        keras_file=f"efficientnetb{n}_notop.h5",
        hub=hub if n else Checkpoint("timm/efficientnet_b0.ra_in1k"),
    )


BACKBONES: dict[str, Backbone] = {
    **{f"efficientnet-b{n}": _efficientnet(n) for n in range(8)},
    "efficientnet-v2s": Backbone(
        "EfficientNetV2-S",
        scaling=SIGNED_128,
        application="EfficientNetV2S",
        keras_file="efficientnetv2-s_notop.h5",
        hub=Checkpoint("timm/tf_efficientnetv2_s.in1k", SIGNED, epsilon=1e-3, symmetric=False),
    ),
    "mobilenet": Backbone(
        "MobileNet",
        scaling=SIGNED,
        application="MobileNet",
        keras_file="mobilenet_1_0_224_tf_no_top.h5",
        hub=Checkpoint("timm/mobilenetv1_100.ra4_e3600_r224_in1k", SIGNED),
    ),
    "mobilenet-v2": Backbone(
        "MobileNetV2",
        scaling=SIGNED,
        application="MobileNetV2",
        keras_file="mobilenet_v2_weights_tf_dim_ordering_tf_kernels_1.0_224_no_top.h5",
        hub=Checkpoint("timm/mobilenetv2_100.ra_in1k"),
    ),
    "inception-v3": Backbone(
        "InceptionV3",
        min_size=75,
        scaling=SIGNED,
        application="InceptionV3",
        keras_file="inception_v3_weights_tf_dim_ordering_tf_kernels_notop.h5",
        hub=Checkpoint("timm/inception_v3.tv_in1k", SIGNED, epsilon=1e-3),
    ),
    "inception-resnet-v2": Backbone(
        "InceptionResNetV2",
        min_size=75,
        scaling=SIGNED,
        application="InceptionResNetV2",
        keras_file="inception_resnet_v2_weights_tf_dim_ordering_tf_kernels_notop.h5",
        hub=Checkpoint("timm/inception_resnet_v2.tf_in1k", SIGNED, epsilon=1e-3, symmetric=False),
    ),
    "densenet121": Backbone(
        "DenseNet121",
        scaling=IMAGENET,
        application="DenseNet121",
        keras_file="densenet121_weights_tf_dim_ordering_tf_kernels_notop.h5",
        hub=Checkpoint("timm/densenet121.tv_in1k"),
    ),
    **{
        f"vgg{n}": Backbone(
            f"VGG{n}",
            scaling=CAFFE,
            application=f"VGG{n}",
            keras_file=f"vgg{n}_weights_tf_dim_ordering_tf_kernels_notop.h5",
            hub=Checkpoint(f"timm/vgg{n}.tv_in1k"),
        )
        for n in (16, 19)
    },
    "resnet50": Backbone(
        "ResNet50",
        scaling=CAFFE,
        application="ResNet50",
        keras_file="resnet50_weights_tf_dim_ordering_tf_kernels_notop.h5",
        hub=Checkpoint("timm/resnet50.a1_in1k", late_stride=True),
    ),
    "neonet": Backbone("NeoNet", min_size=94),
    "lenet": Backbone("LeNet", min_size=4),
    "standard-cnn": Backbone("StandardCNN", min_size=22),
    "custom-cnn": Backbone("CustomCNN", min_size=8),
}


def backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise RetinabookError(f"There is no backbone named '{name}'. {suggest(name, BACKBONES)}")
    return BACKBONES[name]


def check_size(name: str, size: int) -> None:
    entry = backbone(name)
    if size < entry.min_size:
        raise RetinabookError(
            f"{entry.title} needs images of at least {entry.min_size} px, but size is {size}. Raise the size."
        )
