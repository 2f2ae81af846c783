"""From an image file to pixels. The content decides the format, never the extension."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from retinabook.data import dicom
from retinabook.errors import RetinabookError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
MAX_FILE_BYTES = 4 * 2**30
MAX_PIXELS = 80_000_000
MAX_FRAMES = 4096
MAX_VOLUME_PIXELS = 4_000_000_000
SUBFILE_TYPE, ORIENTATION = 254, 274  # TIFF and EXIF tags
LOST_JPEG_DATA = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)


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


@dataclass(frozen=True)
class _Stored:
    values: np.ndarray
    mode: str
    in_volume: bool
    bits: int | None = None
    inverted: bool = False


def decode(path: Path, frame: int = 0) -> np.ndarray:
    """One frame as uint8: (H, W, 1) if it is grey, otherwise (H, W, 3) in RGB order."""
    for found in frames(path, start=frame):
        return found.pixels
    raise UnreadableImage(path, f"it has no frame {frame}")


def frames(path: Path, start: int = 0) -> Iterator[Frame]:
    """Every frame of a file, one at a time. Only TIFF and DICOM files can have several."""
    with explained(path):
        check_file_size(path)
        for stored in _stored_frames(path, start):
            pixels = stored.values
            if pixels.dtype != np.uint8:
                stat = path.stat()
                version = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                span = _volume_span(path, version) if stored.in_volume else _span(pixels)
                pixels = _eight_bit(pixels, span, stored.bits)
            yield Frame(_channels(255 - pixels if stored.inverted else pixels), stored.mode)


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


def _eight_bit(values: np.ndarray, span: tuple[float, float], bits: int | None) -> np.ndarray:
    """Scale deeper values to 0..255 without clipping.

    White is the top of `bits`, or of the smallest of 8, 10, 12, 14 or 16 bits that holds the values, because
    scanners put 12-bit data in 16-bit files. Fractions of 1 are multiplied. Anything else fills the range.
    """
    low, high = min(span[0], 0), span[1]
    if values.dtype.kind == "f" and low == 0 and high <= 1:
        high = 1
    elif low == 0 and high < 2**16:
        high = next(2**depth - 1 for depth in (bits or 8, 10, 12, 14, 16) if high < 2**depth)
    return np.rint((_finite(values) - low) * (255 / ((high - low) or 1))).astype(np.uint8)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)


def _span(values: np.ndarray) -> tuple[float, float]:
    finite = _finite(values) if values.dtype.kind == "f" else values
    return float(finite.min()), float(finite.max())


@lru_cache(maxsize=1024)
def _volume_span(path: Path, version: tuple[int, ...]) -> tuple[float, float]:
    """A volume's frames share one scale, so that a dark frame stays dark."""
    return _span(np.array([_span(stored.values) for stored in _stored_frames(path, 0)]))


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


def _stored_frames(path: Path, start: int) -> Iterator[_Stored]:
    return (_dicom_frames if dicom.is_dicom(path) else _picture_frames)(path, start)


def _dicom_frames(path: Path, start: int) -> Iterator[_Stored]:
    header = dicom.header(path)
    _check_extent(path, header.width, header.height, header.frames)
    for values in dicom.arrays(path, header, start):
        yield _Stored(values, header.mode, header.frames > 1, header.bits, header.inverted)


def _picture_frames(path: Path, start: int) -> Iterator[_Stored]:
    """The further pictures in a JPEG are previews, and so are a TIFF's pages of reduced resolution."""
    with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
        pages = _tiff_pages(path, image) if isinstance(image, TiffImageFile) else [0]
        for page in pages[start:]:
            image.seek(page)
            _check_extent(path, *image.size, len(pages))
            mode = image.mode
            yield _Stored(_values(path, image), mode, len(pages) > 1)


def _tiff_pages(path: Path, image: TiffImageFile) -> list[int]:
    pages = []
    for index, _ in enumerate(ImageSequence.Iterator(image)):
        _check_extent(path, *image.size, index + 1)
        if image.tag_v2.next == image.tag_v2.offset:  # Pillow only warns about a directory that is cut short.
            raise EOFError
        if not image.tag_v2.get(SUBFILE_TYPE, 0) & 1:
            pages.append(index)
    return pages or [0]


def _values(path: Path, image: ImageFile.ImageFile) -> np.ndarray:
    if image.format in ("JPEG", "MPO") and (values := _strict_jpeg(path, image.mode)) is not None:
        return _upright(values, image)
    deep_colour = image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile)
    image.load()
    if deep_colour and image.format != "BMP":  # Pillow keeps only the high byte.
        content, page = np.fromfile(path, np.uint8), image.tell()
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        return cv2.imdecodemulti(content, flags, range=(page, page + 1))[1][0][..., ::-1]
    if image.mode in ("L", "LA", "RGB", "RGBA") or image.mode.startswith(("I", "F")):
        return _upright(np.asarray(image), image)
    return _upright(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), image)


def _strict_jpeg(path: Path, mode: str) -> np.ndarray | None:
    """Pillow paints over missing data, and this decoder objects. What else it objects to is left to Pillow."""
    try:
        values = simplejpeg.decode_jpeg(path.read_bytes(), "GRAY" if mode == "L" else "RGB")
    except ValueError as error:
        if LOST_JPEG_DATA.search(str(error)):
            raise
        return None
    return None if mode == "CMYK" else values


def _upright(values: np.ndarray, image: Image.Image) -> np.ndarray:
    """Apply the EXIF orientation. Pillow has done so already for a TIFF, and removed the tag."""
    orientation = image.getexif().get(ORIENTATION)
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
