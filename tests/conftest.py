import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def samples():
    """The folder of real scans. A wrong path fails; only an unset variable skips."""
    folder = os.environ.get("RETINABOOK_SAMPLES")
    if not folder:
        pytest.skip("RETINABOOK_SAMPLES is unset")
    assert Path(folder).is_dir(), f"RETINABOOK_SAMPLES names {folder}, which is not a folder"
    return Path(folder).resolve()
