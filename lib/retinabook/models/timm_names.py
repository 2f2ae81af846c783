"""Which module of a timm checkpoint holds each Keras layer's weights."""

import re
from collections.abc import Callable
from functools import partial


def _parts(layers: str, modules: str) -> dict[str, str]:
    return dict(zip(layers.split(), modules.split(), strict=True))


ENDS = _parts("stem_conv stem_bn top_conv top_bn", "conv_stem bn1 conv_head bn2")
SQUEEZE = _parts("se_reduce se_expand", "se.conv_reduce se.conv_expand")
SEPARABLE = _parts("dwconv bn project_conv project_bn", "conv_dw bn1 conv_pw bn2") | SQUEEZE
INVERTED = SQUEEZE | _parts(
    "expand_conv expand_bn dwconv dwconv2 bn project_conv project_bn",
    "conv_pw bn1 conv_dw conv_dw bn2 conv_pwl bn3",
)
FUSED = _parts("expand_conv expand_bn project_conv project_bn", "conv_exp bn1 conv_pwl bn2")
SINGLE = _parts("project_conv project_bn", "conv bn1")


def _efficientnet(first_stages: list[dict[str, str]], layer: str) -> str:
    if layer in ENDS:
        return ENDS[layer]
    block, part = layer.split("_", 1)
    stage, position = int(block[5]) - 1, ord(block[6]) - ord("a")
    parts = first_stages[stage] if stage < len(first_stages) else INVERTED
    return f"blocks.{stage}.{position}.{parts[part]}"


def _blocks(*depths: int) -> list[str]:
    return [f"blocks.{stage}.{position}" for stage, depth in enumerate(depths) for position in range(depth)]


def _mobilenet(layer: str) -> str:
    if layer.startswith("conv1"):
        return "bn1" if layer.endswith("bn") else "conv_stem"
    _, kind, number, *norm = layer.split("_")
    module = {"dw": "bn1", "pw": "bn2"}[kind] if norm else f"conv_{kind}"
    return f"{_blocks(1, 2, 2, 6, 2)[int(number) - 1]}.{module}"


def _mobilenet_v2(layer: str) -> str:
    ends = _parts("Conv1 bn_Conv1 Conv_1 Conv_1_bn", "conv_stem bn1 conv_head bn2")
    first = _parts("depthwise depthwise_BN project project_BN", "conv_dw bn1 conv_pw bn2")
    rest = _parts(
        "expand expand_BN depthwise depthwise_BN project project_BN", "conv_pw bn1 conv_dw bn2 conv_pwl bn3"
    )
    if layer in ends:
        return ends[layer]
    _, number, part = layer.split("_", 2)
    if layer.startswith("expanded_conv"):
        return f"blocks.0.0.{first[part]}"
    return f"{_blocks(1, 2, 3, 4, 3, 3, 1)[int(number)]}.{rest[part]}"


def _within(blocks: list[str], branches: str) -> list[str]:
    return [f"{block}.branch{branch}" for block in blocks for branch in branches.split()]


def _repeats(name: str, count: int) -> list[str]:
    return [f"{name}.{position}" for position in range(count)]


# Keras numbers these networks' convolutions in the order in which it makes them.
INCEPTION_V3 = [
    *(f"Conv2d_{name}" for name in ("1a_3x3", "2a_3x3", "2b_3x3", "3b_1x1", "4a_3x3")),
    *_within(["Mixed_5b", "Mixed_5c", "Mixed_5d"], "1x1 5x5_1 5x5_2 3x3dbl_1 3x3dbl_2 3x3dbl_3 _pool"),
    *_within(["Mixed_6a"], "3x3 3x3dbl_1 3x3dbl_2 3x3dbl_3"),
    *_within(
        ["Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"],
        "1x1 7x7_1 7x7_2 7x7_3 7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5 _pool",
    ),
    *_within(["Mixed_7a"], "3x3_1 3x3_2 7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4"),
    *_within(["Mixed_7b", "Mixed_7c"], "1x1 3x3_1 3x3_2a 3x3_2b 3x3dbl_1 3x3dbl_2 3x3dbl_3a 3x3dbl_3b _pool"),
]
RESIDUALS = {
    "block35": _repeats("repeat", 10),
    "block17": _repeats("repeat_1", 20),
    "block8": [*_repeats("repeat_2", 9), "block8"],
}
INCEPTION_RESNET_V2 = [
    *(f"conv2d_{name}" for name in ("1a", "2a", "2b", "3b", "4a")),
    *_within(["mixed_5b"], "0 1.0 1.1 2.0 2.1 2.2 3.1"),
    *_within(RESIDUALS["block35"], "0 1.0 1.1 2.0 2.1 2.2"),
    *_within(["mixed_6a"], "0 1.0 1.1 1.2"),
    *_within(RESIDUALS["block17"], "0 1.0 1.1 1.2"),
    *_within(["mixed_7a"], "0.0 0.1 1.0 1.1 2.0 2.1 2.2"),
    *_within(RESIDUALS["block8"], "0 1.0 1.1 1.2"),
]


def _numbered(modules: list[str], layer: str) -> str:
    number = layer.rpartition("_")[2]
    module = modules[int(number) if number.isdigit() else 0]
    return f"{module}.conv" if layer.startswith("conv") else f"{module}.bn"


def _inception_resnet_v2(layer: str) -> str:
    if layer.startswith("conv_7b"):
        return "conv2d_7b.bn" if layer.endswith("bn") else "conv2d_7b.conv"
    if layer.startswith("block"):
        kind, number, _ = layer.split("_")
        return f"{RESIDUALS[kind][int(number) - 1]}.conv2d"
    return _numbered(INCEPTION_RESNET_V2, layer)


def _densenet(layer: str) -> str:
    ends = _parts("conv1_conv conv1_bn bn", "conv0 norm0 norm5")
    if layer in ends:
        return f"features.{ends[layer]}"
    stage, *number = map(int, re.findall(r"\d+", layer))
    kind = "norm" if layer.endswith("bn") else "conv"
    if layer.startswith("pool"):
        return f"features.transition{stage - 1}.{kind}"
    return f"features.denseblock{stage - 1}.denselayer{number[0]}.{kind}{number[1] + (kind == 'norm')}"


def _vgg(depths: tuple[int, ...], layer: str) -> str:
    """timm numbers every convolution, ReLU and pooling in one sequence."""
    block, position = (int(number) - 1 for number in re.findall(r"\d+", layer))
    return f"features.{2 * (sum(depths[:block]) + position) + block}"


def _resnet(layer: str) -> str:
    stage, *number = map(int, re.findall(r"\d+", layer))
    kind = layer.rpartition("_")[2]
    if stage == 1:
        return f"{kind}1"
    block, position = number
    module = f"{kind}{position}" if position else f"downsample.{int(kind == 'bn')}"
    return f"layer{stage - 1}.{block - 1}.{module}"


MODULE_OF: dict[str, Callable[[str], str]] = {
    **{f"efficientnet-b{n}": partial(_efficientnet, [SEPARABLE]) for n in range(8)},
    "efficientnet-v2s": partial(_efficientnet, [SINGLE, FUSED, FUSED]),
    "mobilenet": _mobilenet,
    "mobilenet-v2": _mobilenet_v2,
    "inception-v3": partial(_numbered, INCEPTION_V3),
    "inception-resnet-v2": _inception_resnet_v2,
    "densenet121": _densenet,
    "vgg16": partial(_vgg, (2, 2, 3, 3, 3)),
    "vgg19": partial(_vgg, (2, 2, 4, 4, 4)),
    "resnet50": _resnet,
}
