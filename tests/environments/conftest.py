"""Slow checks that build whole environments. They run only when named: make test-colab, make test-install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def call():
    """Runs a command that must succeed, with no way to import the checkout, and returns what it printed."""

    def run(*command, cwd=None, **variables):
        inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
        done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def uv():
    found = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    assert found, "These checks build their environments with uv. Install it with: pip install uv"
    return found


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory, call):
    """The working tree, uncommitted changes included, as a repository of its own."""
    copy = tmp_path_factory.mktemp("snapshot")
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    call("git", "init", "--template=", cwd=copy)
    call("git", "add", ".", cwd=copy)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    call("git", *author, "commit", "--message", "Snapshot", cwd=copy)
    return copy
