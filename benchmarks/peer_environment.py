"""An environment for pypiqe and CleanVision. pypiqe's OpenCV collides with the project's headless one."""

import shutil
import subprocess
import sys
from pathlib import Path

PACKAGES = ("pypiqe==1.2", "cleanvision==0.3.7")


def peer_python(folder: Path) -> Path:
    """Its interpreter. The packages are installed unless they are there."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv is None:
        raise FileNotFoundError("The peers are installed with uv. Install it with: pip install uv")
    python = folder.absolute() / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *PACKAGES], check=True)
    return python
