"""Proves each hub mapping against timm's own output. PyTorch stays out of the project's environment:

    python -m venv /tmp/timm && /tmp/timm/bin/pip install timm
    PYTHONPATH=lib /tmp/timm/bin/python benchmarks/timm_agreement.py record /tmp/proof [BACKBONE...]
    .venv/bin/python benchmarks/timm_agreement.py compare /tmp/proof [BACKBONE...]

`record` uses a checkpoint that is already in the hub cache. Otherwise it uses timm's network with random
weights, scales, shifts and BatchNorm statistics, which tests the same names, padding and input scaling.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import try_to_load_from_cache

from retinabook.models.catalogue import BACKBONES

SIZES = (96, 107)  # Padding differs between even and odd sizes.
TOLERANCE = 1e-3


def pixels(size: int, count: int = 2) -> np.ndarray:
    """Coarse blocks under noise, so that both wide and narrow filters respond."""
    rng = np.random.default_rng(size)
    blocks = rng.uniform(0, 200, (8, 14, 14, 3)).repeat(8, axis=1).repeat(8, axis=2)[:, :size, :size]
    return (blocks + rng.uniform(0, 55, blocks.shape)).astype(np.float32)[:count]


def record(name: str, size: int, folder: Path) -> None:
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    repository = BACKBONES[name].hub.repository
    cached = try_to_load_from_cache(repository, "model.safetensors")
    published = isinstance(cached, str)
    model = timm.create_model(
        repository.removeprefix("timm/"),
        pretrained=published,
        pretrained_cfg_overlay={"file": cached} if published else None,
    )
    mean, spread = (np.float32(model.pretrained_cfg[key]) for key in ("mean", "std"))

    def features(images: np.ndarray) -> np.ndarray:
        batch = torch.from_numpy((images / 255 - mean) / spread).permute(0, 3, 1, 2)
        return model.forward_features(batch).permute(0, 2, 3, 1).numpy()

    if not published:
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                module.weight *= 0.5
        # A deep random network explodes on images unlike those that set its statistics.
        features(pixels(size, count=8))
        cached = folder / f"{name}-{size}.safetensors"
        save_file(
            {key: value for key, value in model.state_dict().items() if "pre_logits" not in key}, cached
        )
    model.eval()
    np.savez(
        folder / f"{name}-{size}.npz", path=str(cached), published=published, output=features(pixels(size))
    )


def compare(name: str, folder: Path) -> float:
    """The largest difference in the last feature map, as a share of the largest between two images."""
    from retinabook.models.backbones import build_backbone
    from retinabook.models.weights import resolve

    differences = []
    for size in SIZES:
        recorded = np.load(folder / f"{name}-{size}.npz")
        model = build_backbone(name, size, resolve(name, str(recorded["path"])))
        ours, theirs = np.asarray(model(pixels(size))), recorded["output"]
        assert ours.shape == theirs.shape, f"{name}: {ours.shape} against timm's {theirs.shape}"
        differences.append(np.abs(ours - theirs).max() / np.abs(theirs[0] - theirs[1]).max())
    print(
        f"{name:20} {'published' if recorded['published'] else 'random':10} {max(differences):.0e}",
        flush=True,
    )
    return max(differences)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["record", "compare"])
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "names", nargs="*", default=[name for name in BACKBONES if BACKBONES[name].pretrained]
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.step == "record":
        for name in arguments.names:
            for size in SIZES:
                record(name, size, arguments.folder)
    elif not all(np.array([compare(name, arguments.folder) for name in arguments.names]) < TOLERANCE):
        raise SystemExit(f"A mapping differs from timm by more than {TOLERANCE}.")
