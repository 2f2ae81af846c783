import numpy as np
import pytest

from retinabook.errors import RetinabookError
from retinabook.explain import METHODS, blank, heat_maps
from retinabook.explain.maps import blurred
from retinabook.explain.probing import depths, feature_layer
from retinabook.models.backbones import build_backbone
from retinabook.models.backend import keras
from retinabook.models.network import build_network
from retinabook.models.weights import RANDOM
from retinabook.workbook.recipes import load_recipe

SIZE = 40
LAYER = {"penultimate_layer": "last", "seek_penultimate_conv_layer": False}
layers = keras.layers
pytestmark = pytest.mark.filterwarnings("ignore:Please import `zoom`", "ignore:The structure of `inputs`")


def classifier(image, features):
    return keras.Model(image, layers.Dense(3)(layers.GlobalAveragePooling2D()(features)))


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(1)
    image = keras.Input((SIZE, SIZE, 3))
    x = layers.Conv2D(8, 3, strides=2, activation="relu")(layers.Rescaling(1 / 16, -4)(image))
    return classifier(image, layers.Conv2D(33, 3, strides=2, activation="swish", name="last")(x))


@pytest.fixture(scope="module")
def images():
    coarse = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)
    return coarse.repeat(5, axis=1).repeat(5, axis=2)


def colour_detector(sign=1):
    """Class 0's logit is the amount of bright red, and class 1's of bright green."""
    image = keras.Input((SIZE, SIZE, 3))
    x = layers.Conv2D(3, 1, activation="relu", name="colour")(image)
    model = classifier(image, layers.AveragePooling2D(4)(x))
    model.get_layer("colour").set_weights([np.eye(3).reshape(1, 1, 3, 3), np.full(3, -200)])
    model.layers[-1].set_weights([sign * 5 * np.eye(3), np.zeros(3)])
    return model


@pytest.mark.parametrize("method", METHODS)
def test_each_class_points_at_its_own_planted_mark(method):
    image = np.zeros((SIZE, SIZE, 3), np.uint8)
    image[4:12, 28:36, 0] = image[28:36, 4:12, 1] = 255
    maps = heat_maps(colour_detector(), [image, image], [0, 1], method)
    for channel, heat in enumerate(maps):
        assert image[..., channel].ravel()[heat.argmax()] == 255


@pytest.mark.parametrize("method", ["grad-cam", "grad-cam++", "layer-cam"])
@pytest.mark.parametrize("copies", [1, 11])  # Many images go through OpenVINO.
def test_gradient_maps_are_the_librarys_on_the_whole_network(model, images, method, copies):
    from tf_keras_vis.gradcam import Gradcam, GradcamPlusPlus
    from tf_keras_vis.layercam import Layercam
    from tf_keras_vis.utils.scores import CategoricalScore

    library = {"grad-cam": Gradcam, "grad-cam++": GradcamPlusPlus, "layer-cam": Layercam}[method](model)
    expected = library(CategoricalScore([0, 1, 2]), np.float32(images), **LAYER)
    ours = heat_maps(model, np.tile(images, (copies, 1, 1, 1)), [0, 1, 2] * copies, method)
    np.testing.assert_allclose(ours[-3:], expected, atol=1e-3)


def test_score_cam_is_the_librarys_and_fewer_channels_come_close(model, images):
    from tf_keras_vis.scorecam import Scorecam
    from tf_keras_vis.utils.scores import CategoricalScore

    expected = Scorecam(model)(CategoricalScore(2), np.float32(images[:1]), **LAYER)
    assert not blank(expected).any()
    np.testing.assert_allclose(
        heat_maps(model, images[:1], [2], "score-cam", channels=None), expected, atol=1e-3
    )
    fewer = heat_maps(model, images[:1], [2], "score-cam", channels=16)
    assert np.corrcoef(fewer.ravel(), expected.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_every_pooled_depth_shows_in_the_map_after_saving(method, tmp_path):
    """Red is seen only at the shallow depth, and green only at the deep one."""
    image = keras.Input((SIZE, SIZE, 3))
    colours = layers.Conv2D(3, 1, activation="relu", name="colour")(image)
    red = layers.Conv2D(1, 1, use_bias=False, name="red")(layers.AveragePooling2D(2)(colours))
    green = layers.Conv2D(1, 1, use_bias=False, name="green")(layers.AveragePooling2D(4)(colours))
    pools = [layers.GlobalAveragePooling2D(name=f"head_pool{at}")(x) for at, x in enumerate([red, green])]
    model = keras.Model(image, layers.Dense(2)(layers.Concatenate(name="head_pool")(pools)))
    model.get_layer("colour").set_weights([np.eye(3).reshape(1, 1, 3, 3), np.full(3, -200)])
    for at, name in enumerate(["red", "green"]):
        model.get_layer(name).set_weights([np.eye(3)[at].reshape(1, 1, 3, 1)])
    model.layers[-1].set_weights([np.array([[1, 0], [1, 0]]), np.zeros(2)])
    model.save(tmp_path / "model.keras")
    scan = np.zeros((1, SIZE, SIZE, 3), np.uint8)
    scan[:, 4:12, 28:36, 0] = scan[:, 28:36, 4:12, 1] = 255
    (heat,) = heat_maps(keras.saving.load_model(tmp_path / "model.keras"), scan, [0], method)
    assert min(heat[8, 32], heat[32, 8]) > 0.5 * heat.max() > abs(heat[20, 20])


def test_the_recommended_model_is_explained_from_all_its_depths():
    recipe = load_recipe("recommended-oct").replace(size=64)
    model = build_network(recipe, 4, RANDOM)
    assert [id(depth) for depth in depths(model)] == [
        id(model.get_layer(name).output) for name in recipe.pooled
    ]


def test_the_grid_gives_the_values_of_shaps_image_masker():
    from retinabook.explain.shapley import GRID, Switches, shap

    weights = np.random.default_rng(0).normal(size=GRID * GRID)
    ours, theirs = (
        shap.PartitionExplainer(lambda shown: np.sin(shown.reshape(len(shown), -1) @ weights), masker)(
            np.ones((1, *shape)), max_evals=3000, silent=True
        ).values.ravel()
        for masker, shape in [
            (Switches(), (GRID * GRID,)),
            (shap.maskers.Image(np.zeros((GRID, GRID, 1))), (GRID, GRID, 1)),
        ]
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_shap_compiles_nothing_and_is_left_as_it_was(model, images):
    from numba.core import event

    from retinabook.explain.shapley import shap

    before = dict(vars(shap.explainers._partition))
    with event.install_recorder("numba:compile") as compilations:
        heat_maps(model, images, [0, 1, 2], "shap", evaluations=20)
    assert not compilations.buffer
    assert vars(shap.explainers._partition) == before


def test_shap_adds_up_to_the_change_in_the_logit(model, images):
    change = np.asarray(model(np.float32(images)) - model(np.stack([blurred(image) for image in images])))
    maps = heat_maps(model, images, [0, 1, 2], "shap", evaluations=60)
    np.testing.assert_allclose(maps.sum(axis=(1, 2)), np.diag(change), atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_map_ignores_its_batch_and_no_batch_is_single(model, images, method, monkeypatch):
    sizes, original = [], keras.layers.Dense.call

    def spy(self, batch, **options):
        if hasattr(batch, "numpy"):  # Tracing for OpenVINO runs nothing.
            sizes.append(batch.shape[0])
        return original(self, batch, **options)

    monkeypatch.setattr(keras.layers.Dense, "call", spy)
    order = np.arange(33) % 3
    together = heat_maps(model, images[order], order, method, channels=17, evaluations=10)
    alone = heat_maps(model, images[1:2], [1], method, channels=17, evaluations=10)
    np.testing.assert_allclose(together[[1, 16]], alone[[0, 0]], atol=1e-4)
    assert sizes or method in ("score-cam", "shap")
    assert 1 not in sizes


@pytest.mark.parametrize("method", METHODS)
def test_a_featureless_image_has_a_blank_map(method):
    plain = np.full((1, SIZE, SIZE, 3), 230, np.uint8)
    maps = heat_maps(colour_detector(), plain, [0], method, evaluations=20)
    assert blank(maps).all()
    assert not maps.any()


def test_evidence_only_against_a_class_is_blank(images):
    assert blank(heat_maps(colour_detector(sign=-1), images, [0, 0, 0])).all()


@pytest.mark.parametrize(
    ("name", "size", "layer"),
    [
        ("efficientnet-b0", 128, "top_activation"),
        ("efficientnet-b0", 64, "block6a_expand_activation"),
        ("inception-v3", 96, "mixed7"),
        ("neonet", 224, "block5_pool"),
        ("neonet", 96, "block4_pool"),
    ],
)
def test_the_layer_is_found(name, size, layer):
    backbone = build_backbone(name, size, RANDOM)
    assert feature_layer(classifier(backbone.input, backbone.output)).name == layer


def test_bad_requests_name_their_cause(model, images):
    for arguments, options, message in [
        ((images, [0, 1, 2], "gradcam"), {}, "Did you mean 'grad-cam'"),
        ((images[:, :20], [0, 1, 2]), {}, "Resize"),
        ((images, [0, 1]), {}, "for each image"),
        ((images, [0, 1, 3]), {}, "from 0 to 2"),
        ((images, [0, 1, 2], "score-cam"), {"channels": 0}, "at least one channel"),
        ((images, [0, 1, 2], "shap"), {"evaluations": 1}, "at least 10"),
    ]:
        with pytest.raises(RetinabookError, match=message):
            heat_maps(model, *arguments, **options)
