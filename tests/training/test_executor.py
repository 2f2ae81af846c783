import os
import signal
import subprocess
import sys

import psutil
import pytest

from retinabook.errors import RetinabookError
from retinabook.training.executor import LocalWorker


def test_the_worker_is_reused_until_it_has_grown(tmp_path):
    with LocalWorker(tmp_path / "log") as worker:
        first = worker.submit(os.getpid).result()
        worker.memory_limit = 0
        assert worker.submit(os.getpid).result() == first != os.getpid()
        assert worker.submit(os.getpid).result() != first


def test_a_killed_worker_is_explained_and_replaced(tmp_path):
    with LocalWorker(tmp_path / "log") as worker:
        with pytest.raises(RetinabookError, match="want of memory"):
            worker.submit(os._exit, 9).result()
        worker.submit(os.write, 2, b"chatter").result()
    assert "chatter" in (tmp_path / "log").read_text()


def test_the_worker_ends_with_its_parent(tmp_path):
    script = (
        "import os, pathlib, time\nfrom retinabook.training.executor import LocalWorker\n"
        "worker = LocalWorker(pathlib.Path('log'))\nprint(worker.submit(os.getpid).result(), flush=True)\n"
        "worker.submit(time.sleep, 60).result()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(signal.SIGKILL)
    for _ in range(100):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            worker.wait(0.1)
        except psutil.TimeoutExpired:
            continue
        except psutil.NoSuchProcess:
            return
    pytest.fail("The worker outlived its parent")
