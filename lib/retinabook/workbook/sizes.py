"""How large the public sets and the backbones are, for forecasts that must not download or build them."""

from dataclasses import dataclass

IMAGES = {
    "kermany": 109_309,
    "kermany-v2": 84_495,
    "octmnist": 109_309,
    "oct-c8": 24_000,
    "octdl": 2_064,
    "mexico-dme": 1_113,
    "odir5k": 3_868,
    "csdi": 187,
}


@dataclass(frozen=True)
class Size:
    """At 224 px: millions of parameters, GFLOPs, millions of activations, and values in the last map."""

    millions: float
    gflops: float
    activations: float
    flat: int


NETWORKS = {
    "efficientnet-b0": Size(4.05, 0.77, 25, 62720),
    "efficientnet-b1": Size(6.58, 1.14, 35, 62720),
    "efficientnet-b2": Size(7.77, 1.32, 36, 68992),
    "efficientnet-b3": Size(10.78, 1.92, 48, 75264),
    "efficientnet-b4": Size(17.67, 3.00, 62, 87808),
    "efficientnet-b5": Size(28.51, 4.71, 85, 100352),
    "efficientnet-b6": Size(40.96, 6.72, 109, 112896),
    "efficientnet-b7": Size(64.10, 10.33, 145, 125440),
    "efficientnet-v2s": Size(20.33, 5.70, 42, 62720),
    "mobilenet": Size(3.23, 1.14, 17, 50176),
    "mobilenet-v2": Size(2.26, 0.60, 22, 62720),
    "inception-v3": Size(21.80, 5.67, 17, 51200),
    "inception-resnet-v2": Size(54.34, 12.93, 47, 38400),
    "densenet121": Size(7.04, 5.67, 50, 50176),
    "vgg16": Size(14.71, 30.69, 15, 25088),
    "vgg19": Size(20.02, 39.02, 17, 25088),
    "resnet50": Size(23.59, 7.71, 37, 100352),
    "neonet": Size(1.57, 1.50, 7, 12800),
    "lenet": Size(0.05, 1.53, 3, 200704),
    "standard-cnn": Size(0.09, 0.92, 4, 86528),
    "custom-cnn": Size(0.09, 1.01, 7, 100352),
}
