import cv2
import numpy as np
import pytest
from scipy import io, stats
from skimage import data

from retinabook.data.quality import fit_pristine, naturalness, niqe, read_pristine
from retinabook.errors import RetinabookError


@pytest.fixture(scope="module")
def pristine():
    return fit_pristine([data.astronaut()[..., 1], data.coffee()[..., 1], data.chelsea()[..., 1]])


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"), [("I04", 3.6549, 0.001), ("I06", 3.2355, 0.001), ("I08", 3.184, 0.03)]
)
def test_matches_the_reference_scores_on_tid2013(samples, name, expected, tolerance):
    rgb = cv2.imread(str(samples / "iqa" / f"{name}.bmp"))[..., ::-1]
    model = read_pristine(samples / "iqa" / "modelparameters.mat")
    grey = np.round(rgb @ [0.298936, 0.587043, 0.114021])
    assert niqe(grey, model) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("shape", [0.7, 1, 2])
def test_recovers_the_parameters_of_scipys_generalised_gaussian(shape):
    values = stats.gennorm.rvs(shape, scale=0.4, size=(1, 400, 400), random_state=0)
    assert np.ravel(naturalness._fit_asymmetric(values)) == pytest.approx([shape, 0.4, 0.4], rel=0.05)


def test_blur_and_noise_raise_it(pristine):
    sharp = data.camera()
    noisy = np.clip(sharp + np.random.default_rng(0).normal(0, 25, sharp.shape), 0, 255)
    assert 1.5 * niqe(sharp, pristine) < niqe(cv2.GaussianBlur(sharp, (0, 0), 3), pristine)
    assert 1.5 * niqe(sharp, pristine) < niqe(noisy, pristine)


@pytest.mark.parametrize("level", [0, 90, 255])
def test_a_flat_image_has_no_score(pristine, level):
    assert np.isnan(niqe(np.full((192, 192), level, np.uint8), pristine))


def test_black_blocks_are_left_out(pristine):
    framed = np.pad(data.camera()[100:356, 100:356], 16)
    assert niqe(np.pad(framed, 96), pristine) == pytest.approx(niqe(framed, pristine))


def test_too_few_blocks_are_refused(pristine):
    with pytest.raises(RetinabookError, match="at least 192 px"):
        niqe(data.camera()[:191], pristine)
    with pytest.raises(RetinabookError, match="reference images have 25"):
        fit_pristine([data.camera()])


def test_a_saved_model_gives_the_same_score(pristine, tmp_path):
    io.savemat(tmp_path / "model.mat", {"mu_prisparam": pristine.mean, "cov_prisparam": pristine.covariance})
    assert niqe(data.camera(), read_pristine(tmp_path / "model.mat")) == pytest.approx(
        niqe(data.camera(), pristine)
    )


@pytest.mark.parametrize("name", ["absent", "empty", "text", "other", "short"])
def test_a_wrong_model_file_is_named(tmp_path, name):
    (tmp_path / "empty.mat").touch()
    (tmp_path / "text.mat").write_text("<html>Not found</html>")
    io.savemat(tmp_path / "other.mat", {"x": 1})
    io.savemat(tmp_path / "short.mat", {"mu_prisparam": np.ones(3), "cov_prisparam": np.eye(3)})
    with pytest.raises(RetinabookError, match=f"{name}.mat is not a readable NIQE model"):
        read_pristine(tmp_path / f"{name}.mat")
