"""One notebook through papermill, in this Python, with its output kept even when it fails."""

import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from retinabook import errors
from retinabook.errors import RetinabookError
from retinabook.workbook.display import STATUS_VARIABLE


class OwnKernel(AsyncKernelManager):
    """Starts this very Python, whatever else the user has registered as python3, and opens no port on Unix."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        if os.name == "posix":
            self._sockets = tempfile.TemporaryDirectory(prefix="kernel-")
            self.transport, self.ip = "ipc", str(Path(self._sockets.name, "k"))

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        """What a cell prints goes to the notebook. The kernel's own chatter would break the progress bar."""
        await super().start_kernel(**options | {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL})


def check_parameters(source: Path, parameters: Mapping[str, Any]) -> None:
    """papermill would ignore a parameter that the notebook does not declare, and run on its defaults."""
    if not source.is_file():
        raise RetinabookError(f"{source} is missing. Restore it, or get a new copy with: retinabook init DIR")
    cells = nbformat.read(source, as_version=4).cells
    declared = "\n".join(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    if absent := [name for name in parameters if not re.search(rf"^{name}\b", declared, re.MULTILINE)]:
        raise RetinabookError(f"{source.name} must set {', '.join(absent)} in a cell tagged 'parameters'.")


def execute(source: Path, target: Path, parameters: Mapping[str, Any], status: Path) -> str | None:
    """None if every cell ran; otherwise the cell and the cause. The notebook reports its training to `status`."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.environ[STATUS_VARIABLE] = str(status)
    try:
        papermill.execute_notebook(
            _literal(source),
            _literal(target),
            dict(parameters),
            kernel_name="python3",
            progress_bar=False,
            kernel_manager_class=OwnKernel,
        )
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if hasattr(errors, error.ename) else f"{error.ename}: {error.evalue}"
        return f"cell In [{error.exec_count}] ({error.source.strip().splitlines()[0]}): {cause}"
    except DeadKernelError:
        cells = [cell for cell in nbformat.read(target, as_version=4).cells if cell.get("execution_count")]
        place = f"cell In [{cells[-1].execution_count}]" if cells else "its start"
        return f"or just after {place}: Python was killed, most likely for want of memory."
    finally:
        del os.environ[STATUS_VARIABLE]
    return None


def _literal(path: Path) -> str:
    """papermill reads braces in a path as a template."""
    return str(path).replace("{", "{{").replace("}", "}}")
