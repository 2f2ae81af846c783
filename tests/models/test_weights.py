import hashlib
import pickle
import socket

import huggingface_hub
import pytest

from retinabook.errors import RetinabookError
from retinabook.models.weights import resolve


def test_cached_hub_weights_need_no_connection(monkeypatch, capfd):
    first = resolve("mobilenet-v2", "hub")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: pytest.fail("asked the hub"))
    assert resolve("mobilenet-v2", "hub") == first == pickle.loads(pickle.dumps(first))
    assert (first.source, first.label) == ("hub", "timm/mobilenetv2_100.ra_in1k")
    assert first.checksum == hashlib.sha256(first.path.read_bytes()).hexdigest()
    assert capfd.readouterr() == ("", "")


def test_a_failed_download_gives_the_remedy(monkeypatch):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(RetinabookError, match=r"EfficientNet-B3.*tf_efficientnet_b3.*set weights to"):
        resolve("efficientnet-b3", "hub")


def test_keras_weights_come_from_keras_own_cache(tmp_path, monkeypatch):
    from retinabook.models.backend import keras

    def refuse(**_):
        raise Exception("URL fetch failure")

    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setattr(keras.applications, "EfficientNetB0", refuse)
    with pytest.raises(RetinabookError, match=r"copy efficientnetb0_notop\.h5 into"):
        resolve("efficientnet-b0", "keras")
    path = tmp_path / "models" / "efficientnetb0_notop.h5"
    path.parent.mkdir()
    path.write_bytes(b"weights")
    assert resolve("efficientnet-b0", "keras").path == path


def test_a_changed_file_has_a_new_checksum(tmp_path):
    path = tmp_path / "mine.h5"
    for content in (b"one", b"another"):
        path.write_bytes(content)
        assert resolve("vgg16", str(path)).checksum == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("backbone", "weights", "message"),
    [
        ("neonet", "hub", "Set weights: none"),
        ("mobilenet", "imagenet", "Use hub, keras, none"),
        ("mobilenet", "absent.safetensors", "not an existing"),
        ("efficientnet_b0", "none", "Did you mean 'efficientnet-b0'"),
    ],
)
def test_weights_that_cannot_be_had_are_refused(backbone, weights, message):
    with pytest.raises(RetinabookError, match=message):
        resolve(backbone, weights)
