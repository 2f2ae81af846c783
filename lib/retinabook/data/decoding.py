"""From an image file to pixels. The content decides the format, never the extension."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from retinabook.data import dicom
from retinabook.errors import RetinabookError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
MAX_FILE_BYTES = 4 * 2**30
MAX_PIXELS = 80_000_000
MAX_FRAMES = 4096
MAX_VOLUME_PIXELS = 4_000_000_000


class UnreadableImage(RetinabookError):
    """A file that is damaged, oversized or no image. `cause` holds neither its path nor its content."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path.name} cannot be read: {self.cause}. Export it again, or leave it out."


@dataclass(frozen=True)
class Frame:
    """Upright uint8 pixels, and the colour mode in which the file held them."""

    pixels: np.ndarray
    mode: str


def decode(path: Path, frame: int = 0) -> np.ndarray:
    """One frame as uint8: (H, W, 1) if it is grey, otherwise (H, W, 3) in RGB order."""
    for found in frames(path, start=frame):
        return found.pixels
    raise UnreadableImage(path, f"it has no frame {frame}")


def frames(path: Path, start: int = 0) -> Iterator[Frame]:
    """Every frame of a file, one at a time. Only TIFF and DICOM files can have several."""
    with explained(path):
        check_file_size(path)
        yield from (_dicom_frames if dicom.is_dicom(path) else _picture_frames)(path, start)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Replace whatever a decoder raises, since its own message may quote a patient's details."""
    try:
        yield
    except (UnreadableImage, MemoryError):
        raise
    except dicom.Unsupported as error:
        raise UnreadableImage(path, str(error)) from None
    except Image.DecompressionBombError:
        raise UnreadableImage(path, f"it is over the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise UnreadableImage(path, "it is not a JPEG, PNG, BMP, TIFF or DICOM image") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise UnreadableImage(path, str(error.strerror).lower()) from None
    except Exception:
        raise UnreadableImage(path, "it is truncated or damaged") from None


def check_file_size(path: Path) -> int:
    size = path.stat().st_size
    if size == 0:
        raise UnreadableImage(path, "it is empty")
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(path, f"it is over the limit of {MAX_FILE_BYTES // 2**30} GiB")
    return size


def eight_bit(values: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Scale deeper values to 0..255 without clipping.

    White is the top of `bits`, or of the smallest of 8, 10, 12, 14 or 16 bits that holds the values, because
    scanners put 12-bit data in 16-bit files. Fractions of 1 are multiplied; anything else spans its own range.
    """
    if values.dtype == np.uint8:
        return values
    values = (
        np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0) if values.dtype.kind == "f" else values
    )
    low, high = min(float(values.min()), 0), float(values.max())
    if values.dtype.kind == "f" and low == 0 and high <= 1:
        high = 1
    elif low == 0 and high < 2**16:
        high = next(2**depth - 1 for depth in (bits or 8, 10, 12, 14, 16) if high < 2**depth)
    return np.rint((values.astype(np.float32) - low) * (255 / ((high - low) or 1))).astype(np.uint8)


def _channels(pixels: np.ndarray) -> np.ndarray:
    """Grey gets one channel however it was stored, and transparency is laid over black."""
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1:]
        if alpha.min() < 255:
            pixels = ((pixels * alpha.astype(np.uint16) + 127) // 255).astype(np.uint8)
    if pixels.shape[2] == 3 and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = pixels[..., :1]
    return np.ascontiguousarray(pixels)


def _is_grey(pixels: np.ndarray) -> bool:
    return np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])


def _check_extent(path: Path, width: int, height: int, count: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(path, f"{width} × {height} is over the limit of {MAX_PIXELS:,} pixels")
    if count > MAX_FRAMES or width * height * count > MAX_VOLUME_PIXELS:
        raise UnreadableImage(
            path,
            f"it is over the limit of {MAX_FRAMES:,} frames or {MAX_VOLUME_PIXELS:,} pixels for a volume",
        )


def _dicom_frames(path: Path, start: int) -> Iterator[Frame]:
    header = dicom.header(path)
    _check_extent(path, header.width, header.height, header.frames)
    for values in dicom.arrays(path, header, start):
        pixels = eight_bit(values, header.bits)
        yield Frame(_channels(255 - pixels if header.inverted else pixels), header.mode)


def _picture_frames(path: Path, start: int) -> Iterator[Frame]:
    with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
        for page in islice(_pages(path, image), start, None):
            mode = page.mode
            ImageOps.exif_transpose(page, in_place=True)
            yield Frame(_channels(_values(page)), mode)


def _pages(path: Path, image: Image.Image) -> Iterator[Image.Image]:
    """A TIFF's pages without its thumbnails. The further pictures in a JPEG are previews."""
    _check_extent(path, *image.size, 1)
    yield image
    if image.format == "TIFF":
        for index in range(1, getattr(image, "n_frames", 1)):
            image.seek(index)
            _check_extent(path, *image.size, getattr(image, "n_frames", 1))
            if not image.getexif().get(254, 0) & 1:  # NewSubfileType: reduced resolution
                yield image


def _values(image: Image.Image) -> np.ndarray:
    if image.mode in ("L", "LA", "RGB", "RGBA"):
        return np.asarray(image)
    if image.mode.startswith(("I", "F")):
        return eight_bit(np.asarray(image))
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
