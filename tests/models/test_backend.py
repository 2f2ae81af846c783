import os
import subprocess
import sys


def test_keras_starts_silently_with_onednn_on():
    code = (
        "import os, sys; from retinabook.models.backend import has_gpu, keras; keras.ops.ones(2) + 1; "
        "has_gpu(); sys.stderr.write(os.environ['TF_ENABLE_ONEDNN_OPTS'])"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "1")


def test_light_modules_do_not_start_keras():
    code = (
        "import sys, retinabook.models.weights, retinabook.explain, retinabook.export.latency; "
        "print(sorted({'keras', 'tensorflow', 'shap'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
