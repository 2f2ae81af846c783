import cv2
import pytest

from retinabook.data.phantoms.fundus import FIELD, Eye, photograph


@pytest.mark.parametrize("patient", range(5))
def test_vessels_fade_as_the_lens_clouds(patient):
    def detail(opacity):
        green = photograph(Eye((patient,), True, opacity)).pixels[50:-50, 50:-50, 1].astype(float)
        return (cv2.GaussianBlur(green, (0, 0), 1) - cv2.GaussianBlur(green, (0, 0), 3)).std()

    assert detail(0) > detail(0.3) > detail(0.6) > detail(1)


@pytest.mark.parametrize("right", [True, False])
def test_the_disc_is_the_brightest_place_and_lies_towards_the_nose(right):
    eye = Eye((0,), right, 0)
    drawing = photograph(eye)
    brightest = cv2.minMaxLoc(cv2.GaussianBlur(drawing.pixels[..., 1], (0, 0), 4))[3]
    assert brightest == pytest.approx((eye.disc + 1) * FIELD / 2, abs=15)
    assert (brightest[0] > FIELD / 2) == right
    assert not drawing.pixels[:30, :30].any()
    assert not drawing.mask.any()
