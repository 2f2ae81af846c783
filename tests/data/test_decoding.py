import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from retinabook.data import decoding
from retinabook.data.decoding import UnreadableImage, decode, frames

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (40, 56), dtype=np.uint8)
COLOUR = RNG.integers(0, 256, (40, 56, 3), dtype=np.uint8)


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_grey_is_the_same_however_it_is_stored_and_named(tmp_path, kind, mode):
    if (kind, mode) == ("BMP", "LA"):
        mode = "L"
    Image.fromarray(GREY).convert(mode).save(tmp_path / "scan.jpg", kind)
    assert np.array_equal(decode(tmp_path / "scan.jpg"), GREY[..., None])


@pytest.mark.parametrize("pixels", [GREY, COLOUR])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_jpeg_matches_pillow(tmp_path, pixels, options):
    (tmp_path / "a.png").write_bytes(encoded(pixels, "JPEG", **options))
    with Image.open(tmp_path / "a.png") as image:
        assert np.abs(decode(tmp_path / "a.png").squeeze() - np.asarray(image, dtype=int)).max() <= 2


def test_cmyk_becomes_rgb(tmp_path):
    Image.new("RGB", (16, 16), (200, 60, 20)).convert("CMYK").save(tmp_path / "a.jpg", quality=100)
    assert np.allclose(decode(tmp_path / "a.jpg")[8, 8], (200, 60, 20), atol=2)


def test_transparency_lies_over_black(tmp_path):
    Image.fromarray(np.array([[[200, 100, 50, a] for a in (255, 51, 0)]], np.uint8)).save(tmp_path / "a.png")
    assert decode(tmp_path / "a.png").tolist() == [[[200, 100, 50], [40, 20, 10], [0, 0, 0]]]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_deep_files_are_scaled_not_clipped(tmp_path, suffix, bits, pixels):
    deep = np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep if deep.ndim == 2 else deep[..., ::-1])
    assert np.array_equal(decode(tmp_path / f"a.{suffix}").squeeze(), pixels)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([0, 0.2, 1], [0, 51, 255]), ([-1000, 0, 4000], [0, 51, 255]), ([np.nan, 51, 255], [0, 51, 255])],
)
def test_floats_are_scaled(tmp_path, values, expected):
    Image.fromarray(np.array([values], np.float32)).save(tmp_path / "a.tif")
    assert decode(tmp_path / "a.tif").ravel().tolist() == expected


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_matches_pillow(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    content = encoded(GREY, kind, exif=exif)
    (tmp_path / "a").write_bytes(content)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))), dtype=int)
    assert expected.shape == (GREY.shape if orientation < 5 else GREY.T.shape)
    assert np.abs(decode(tmp_path / "a")[..., 0] - expected).max() <= 1


def test_a_deep_volume_has_one_scale(tmp_path):
    pages = [Image.fromarray(np.full((8, 8), value, np.uint16)) for value in (257, 65535, 2570)]
    pages[0].save(tmp_path / "v.tif", save_all=True, append_images=pages[1:])
    assert [frame.pixels[0, 0, 0] for frame in frames(tmp_path / "v.tif")] == [1, 255, 10]
    assert decode(tmp_path / "v.tif", 2)[0, 0, 0] == 10
    with pytest.raises(UnreadableImage, match="no frame 3"):
        decode(tmp_path / "v.tif", 3)


def test_a_jpeg_preview_is_no_frame(tmp_path):
    Image.fromarray(COLOUR).save(
        tmp_path / "a.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))]
    )
    assert [frame.pixels.shape for frame in frames(tmp_path / "a.jpg")] == [COLOUR.shape]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "volume", "packed volume"])
def test_a_file_cut_anywhere_is_refused_or_whole(tmp_path, kind):
    options = {"compression": "tiff_deflate"} if "packed" in kind else {}
    pages = {"save_all": True, "append_images": [Image.fromarray(255 - GREY)] * 2, **options}
    content = encoded(GREY, "TIFF", **pages) if "volume" in kind else encoded(GREY, kind)
    path = tmp_path / "a"
    path.write_bytes(content)
    whole, refused = [frame.pixels for frame in frames(path)], 0
    cuts = range(0, len(content), 7)
    for cut in cuts:
        path.write_bytes(content[:cut])
        try:
            assert np.array_equal([frame.pixels for frame in frames(path)], whole), cut
        except UnreadableImage:
            refused += 1
    assert refused > 0.95 * len(cuts)


def test_a_jpeg_with_a_hole_is_refused_but_padding_is_not(tmp_path):
    content, path = encoded(GREY, "JPEG"), tmp_path / "a.jpg"
    for damaged in (content[:800] + content[-2:], content[:600] + content[1100:]):
        path.write_bytes(damaged)
        with pytest.raises(UnreadableImage, match=r"a\.jpg cannot be read: it is truncated"):
            decode(path)
    for padded in (content + b"maker's trailer", content[:-2] + bytes(30) + content[-2:]):
        path.write_bytes(padded)
        assert decode(path).shape == (40, 56, 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_an_oversized_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray(encoded(GREY, "BMP"))
    content[18:26] = np.array([side, side], "<i4").tobytes()
    (tmp_path / "a.bmp").write_bytes(content)
    with pytest.raises(UnreadableImage, match="over the limit of 80,000,000 pixels"):
        decode(tmp_path / "a.bmp")


def test_too_many_frames_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FRAMES", 2)
    (tmp_path / "a").write_bytes(
        encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)] * 2)
    )
    with pytest.raises(UnreadableImage, match="limit of 2 frames"):
        decode(tmp_path / "a")


def test_other_faults_name_their_cause(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.png").write_text("<html>")
    for name, cause in [("empty", "is empty"), ("page", "not a JPEG"), ("absent", "no such file")]:
        with pytest.raises(UnreadableImage, match=f"{name}.png.*{cause}"):
            decode(tmp_path / f"{name}.png")


def test_csdi_has_eight_jpg_files_of_rgba_png_data(samples):
    found = [next(frames(path)) for path in (samples / "csdi").rglob("*.jpg")]
    assert [frame.pixels.shape[2] for frame in found if frame.mode == "RGBA"] == [3] * 8
