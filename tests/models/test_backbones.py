import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from skimage import data

from retinabook.errors import RetinabookError
from retinabook.models.backbones import build_backbone
from retinabook.models.backend import keras
from retinabook.models.catalogue import BACKBONES
from retinabook.models.network import build_network
from retinabook.models.plain import PLAIN, plain_features
from retinabook.models.timm_names import MODULE_OF
from retinabook.models.weights import RANDOM, resolve
from retinabook.recipe import Recipe

CATS, ESPRESSO_OR_CUP = range(281, 286), (967, 968)


def pixels(size):
    return np.random.default_rng(0).uniform(0, 255, (2, size, size, 3)).astype(np.float32)


def network(backbone, size, **head):
    stages = [{"epochs": 1, "learning_rate": 1e-3}]
    return build_network(Recipe(name="n", backbone=backbone, size=size, head=head, stages=stages), 4, RANDOM)


@pytest.mark.parametrize(
    ("n", "backbone", "total"),
    [
        *[(0, 4.05, 4.84), (1, 6.58, 7.37), (2, 7.77, 8.63), (3, 10.78, 11.71)],
        *[(4, 17.67, 18.73), (5, 28.51, 29.70), (6, 40.96, 42.28), (7, 64.10, 65.54)],
    ],
)
def test_parameters_match_the_scaling_paper(n, backbone, total):
    hidden = [{"units": units, "batch_norm": True} for units in (512, 256)]
    model = network(f"efficientnet-b{n}", 224, hidden=hidden)
    head = sum(layer.count_params() for layer in model.layers if layer.name.startswith(("head_", "logits")))
    assert model.count_params() / 1e6 == pytest.approx(total, abs=0.005)
    assert (model.count_params() - head) / 1e6 == pytest.approx(backbone, abs=0.005)
    assert n or model.count_params() == 4_840_871


@pytest.mark.parametrize(
    ("name", "hidden", "parameters", "margin"),
    [
        ("neonet", [512, 256], 8_259_012, 0),
        ("lenet", [120, 84], 24.2e6, 0.15e6),
        ("standard-cnn", [512], 44.5e6, 0.15e6),
        ("custom-cnn", [512, 256], 51.6e6, 0.15e6),
    ],
)
def test_plain_networks_have_the_papers_sizes(name, hidden, parameters, margin):
    model = network(name, 224, pooling="flatten", hidden=[{"units": units} for units in hidden])
    assert abs(model.count_params() - parameters) <= margin


@pytest.mark.parametrize("name", PLAIN)
def test_the_smallest_size_is_the_smallest(name):
    size = BACKBONES[name].min_size
    assert build_backbone(name, size, RANDOM).output_shape[1:3] == (1, 1)
    with pytest.raises(RetinabookError, match=f"at least {size} px"):
        build_backbone(name, size - 1, RANDOM)
    with pytest.raises(ValueError):
        keras.layers.MaxPooling2D(1)(plain_features(name, keras.Input((size - 1, size - 1, 3))))


@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("efficientnet-b0", "classifier"),
        ("mobilenet-v2", "classifier"),
        ("inception-v3", "fc"),
        ("resnet50", "fc"),
    ],
)
def test_hub_weights_name_photographs(name, classifier):
    weights = resolve(name, "hub")
    photographs = [
        cv2.resize(photo, (224, 224), interpolation=cv2.INTER_AREA)
        for photo in (data.chelsea(), data.coffee())
    ]
    features = np.asarray(build_backbone(name, 224, weights)(np.float32(photographs))).mean(axis=(1, 2))
    checkpoint = load_file(weights.path)
    cat, coffee = (features @ checkpoint[f"{classifier}.weight"].T + checkpoint[f"{classifier}.bias"]).argmax(
        axis=1
    )
    assert cat in CATS
    assert coffee in ESPRESSO_OR_CUP


@pytest.mark.parametrize(
    ("name", "prepare"),
    [
        ("mobilenet", keras.applications.mobilenet.preprocess_input),
        ("vgg16", keras.applications.vgg16.preprocess_input),
        ("inception-resnet-v2", keras.applications.inception_resnet_v2.preprocess_input),
    ],
)
def test_a_keras_file_gives_the_stock_networks_output(name, prepare, tmp_path):
    entry = BACKBONES[name]
    size = entry.min_size
    stock = getattr(keras.applications, entry.application)(
        include_top=False, weights=None, input_shape=(size, size, 3)
    )
    stock.save_weights(tmp_path / "stock.weights.h5")
    ours = build_backbone(name, size, resolve(name, str(tmp_path / "stock.weights.h5")))
    expected = np.asarray(stock(prepare(pixels(size))))
    assert expected.any()
    np.testing.assert_allclose(ours(pixels(size)), expected, atol=1e-4 * np.abs(expected).max())
    assert ours.count_params() == stock.count_params()
    assert all(getattr(keras.layers, type(layer).__name__) is type(layer) for layer in ours.layers)
    modules = [MODULE_OF[name](layer.name) for layer in ours.layers if layer.weights]
    assert len(set(modules)) == len(modules)


def test_names_do_not_depend_on_earlier_builds_and_no_variable_is_left_behind():
    from keras.src.backend.common import global_state

    keras.layers.Conv2D(1, 1), keras.layers.BatchNormalization()
    names = {layer.name for layer in build_backbone("inception-v3", 75, RANDOM).layers}
    assert {"conv2d", "conv2d_93", "batch_normalization", "activation_93", "mixed10"} <= names
    assert "conv2d_94" not in names
    assert not global_state.get_global_attribute("uninitialized_variables")


def test_scaling_saving_and_half_precision(tmp_path):
    weights, images = resolve("mobilenet-v2", "hub"), pixels(32)
    faulty = build_backbone("mobilenet-v2", 32, weights, input_scale=1 / 255)
    faulty.save(tmp_path / "faulty.keras")
    reloaded = keras.saving.load_model(tmp_path / "faulty.keras", safe_mode=True)
    expected = np.asarray(reloaded(images * 255))
    keras.config.set_dtype_policy("mixed_float16")
    try:
        half = np.asarray(build_backbone("mobilenet-v2", 32, weights)(images))
    finally:
        keras.config.set_dtype_policy("float32")
    assert half.dtype == np.float16
    assert np.corrcoef(half.ravel(), expected.ravel())[0, 1] > 0.99


def test_a_wrong_or_damaged_file_is_refused(tmp_path):
    right = resolve("mobilenet-v2", "hub").path
    tensors = load_file(right)
    save_file(tensors | {"blocks.0.1.conv_dw.weight": np.ones(1)}, tmp_path / "deeper.safetensors")
    save_file(tensors | {"conv_stem.weight": np.ones((8, 3, 3, 3))}, tmp_path / "narrower.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(right.read_bytes()[:100_000])
    (tmp_path / "text.h5").write_text("Not found")
    for path in tmp_path.iterdir():
        with pytest.raises(RetinabookError, match="does not hold MobileNetV2's weights"):
            build_backbone("mobilenet-v2", 32, resolve("mobilenet-v2", str(path)))
