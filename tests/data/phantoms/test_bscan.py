import cv2
import numpy as np
import pytest

from retinabook.data.phantoms.bscan import Scanner, bscan
from retinabook.data.phantoms.lesions import DISEASES, Blobs, Lesions
from retinabook.data.phantoms.retina import BRUCH, section

SCANNER = Scanner(256, 248)
X = np.linspace(-0.5, 0.5, 256)


def blob(radius, height):
    return Blobs(np.array([[0.2], [0], [radius], [height], [0.5]]))


@pytest.mark.parametrize("disease", DISEASES)
def test_only_disease_is_masked(disease):
    areas = np.array([bscan((0, patient), disease, 1, SCANNER).mask.mean() for patient in range(30)])
    if disease == "NORMAL":
        assert not areas.any()
    else:
        assert np.median(areas) > 0.005
        assert areas.min() < np.median(areas) / 4, "some patients have faint disease"
        assert areas.max() < 0.25


def test_a_druse_lifts_the_bright_band_by_its_height_and_is_masked_there():
    healthy, ill = (
        section(np.random.default_rng(0), lesions, X, 0) for lesions in (Lesions(), Lesions(blob(0.04, 10)))
    )
    column = np.abs(X - 0.2).argmin()
    lowest = [np.flatnonzero(one.reflectivity[: BRUCH - 1, column] > 0.65).max() for one in (healthy, ill)]
    assert lowest[0] - lowest[1] == pytest.approx(10, abs=1.5)
    assert X[ill.mask.any(axis=0)][[0, -1]] == pytest.approx([0.16, 0.24], abs=0.01)


def test_a_cyst_is_dark_and_absent_from_a_distant_slice():
    lesions = Lesions(cysts=blob(0.03, 0.8))
    through, beside = (section(np.random.default_rng(0), lesions, X, y) for y in (0, 0.05))
    assert through.reflectivity[through.mask == 255].mean() < 0.05
    assert not beside.mask.any()


def test_slices_resemble_their_patients_others_but_share_no_speckle():
    scans = [bscan((1, patient), "NORMAL", n, SCANNER).pixels for patient in range(12) for n in (1, 2)]
    coarse = np.array(
        [cv2.resize(scan, (8, 8), interpolation=cv2.INTER_AREA).ravel() for scan in scans], float
    )
    distances = np.linalg.norm(coarse[:, None] - coarse, axis=2) + np.diag([np.inf] * 24)
    assert np.mean(distances.argmin(axis=1) // 2 == np.arange(24) // 2) > 0.5  # Chance is 1 in 23.
    speckle = [np.diff(scan[:30].astype(float)).ravel() for scan in scans[:2]]
    assert abs(np.corrcoef(speckle)[0, 1]) < 0.1
