"""Finding a backbone's starting weights before any training, so that missing ones stop a run at once."""

import contextlib
import io
import logging
import os
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from retinabook.errors import RetinabookError
from retinabook.files import checksum
from retinabook.models import catalogue

HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    """`label` names them in result tables and `checksum` in a run's identity."""

    source: Literal["hub", "keras", "none", "file"]
    label: str
    path: Path | None = None
    checksum: str = ""

    @property
    def from_timm(self) -> bool:
        return self.path is not None and self.path.suffix == ".safetensors"

    def check_unchanged(self) -> None:
        if self.path and self.checksum and _content(self.path) != self.checksum:
            raise RetinabookError(f"{self.path} changed while it was in use. Run again to train from it.")


class NotServedError(RetinabookError):
    """The hub answered, and has no such file to give. A broken connection is not this."""


RANDOM = Weights("none", "none")


def resolve(backbone: str, weights: str, ask_hub: bool = True) -> Weights:
    """`weights` is `hub`, `keras`, `none` or a file. What is already downloaded needs no connection."""
    entry = catalogue.backbone(backbone)
    if weights == "none":
        return RANDOM
    if entry.hub is None:
        raise RetinabookError(
            f"{entry.title} has no pretrained weights, so it can't use weights: {weights}. Set weights: none."
        )
    if weights == "hub":
        return _found("hub", entry.hub.repository, _from_hub(entry.title, entry.hub.repository, ask_hub))
    if weights == "keras":
        return _found("keras", "keras/imagenet", _from_keras(entry))
    path = Path(weights).expanduser().absolute()
    if path.suffix not in (".safetensors", ".h5") or not path.is_file():
        raise RetinabookError(
            f"weights: {weights} is not an existing .safetensors or .h5 file. Use hub, keras, none, or the "
            f"path of {HUB_FILE} from {entry.hub.repository} or of Keras's {entry.keras_file}."
        )
    return _found("file", path.name, path)


def _found(source: Literal["hub", "keras", "file"], label: str, path: Path) -> Weights:
    return Weights(source, label, path, _content(path))


def _content(path: Path) -> str:
    facts = path.stat()
    return _checksum(path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@cache
def _checksum(path: Path, *facts: int) -> str:
    """A search asks for the same weights for every trial; the file is read again only if it changed."""
    return checksum(path)


def _from_hub(title: str, repository: str, ask: bool) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")
    with warnings.catch_warnings(action="ignore"):  # In a notebook, tqdm asks for widgets that we don't use.
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, HUB_FILE), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, HUB_FILE, local_files_only=not ask))
    except Exception as error:  # The client lets its HTTP library's own errors through.
        answers = [getattr(getattr(e, "response", None), "status_code", 0) for e in (error, error.__cause__)]
        raise (NotServedError if {401, 403, 404} & set(answers) else RetinabookError)(
            f"{title}'s weights, {repository}, could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the connection, or save {HUB_FILE} from "
            f"https://huggingface.co/{repository} and set weights to that file's path."
        ) from error


def _from_keras(entry: catalogue.Backbone) -> Path:
    """Keras knows its files' addresses and checksums, so it does the download, into its own cache."""
    path = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser() / "models" / str(entry.keras_file)
    if path.is_file():
        return path
    from retinabook.models.backend import keras

    try:
        with contextlib.redirect_stdout(io.StringIO()):
            getattr(keras.applications, str(entry.application))(include_top=False, input_shape=(224, 224, 3))
        path.stat()
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        raise RetinabookError(
            f"Keras could not download {entry.title}'s ImageNet weights. Check the connection, "
            f"copy {path.name} into {path.parent}, or set weights: hub."
        ) from error
    return path
