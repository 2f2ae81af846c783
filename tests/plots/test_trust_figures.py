"""The figures of trust and of conditions name their data and show the numbers they were given."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from retinabook import evaluation, plots
from retinabook.errors import RetinabookError

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
DATA, TRUTH = "synthetic scores", np.arange(60) % 2


def run(model, skill):
    rows = pd.DataFrame({"image": list(map(str, range(60))), "label": np.array(["NORMAL", "DME"])[TRUTH]})
    logits = np.random.default_rng(0).normal(size=(60, 2)) + skill * np.eye(2)[TRUTH]
    names = {"dataset": DATA, "protocol": "by patient", "run": model, "model": model, "role": "validation"}
    rows = rows.assign(patient="", sex=["F"] * 20 + ["M"] * 39 + [""])
    return evaluation.Predictions.from_logits(
        rows, logits, ("NORMAL", "DME"), seed=0, fold=0, subgroups=["sex"], **names
    )


BOTH = evaluation.combine(run("Weak", 1), run("Perfect", 20))
ACCURACY = np.mean(run("Weak", 1).predicted == TRUTH)
SCORES = evaluation.score(BOTH, ["accuracy"], 20)


def drawn(figure):
    """The first panel's labelled lines, and the caption."""
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    caption = " ".join(figure.get_supxlabel().split())
    assert figure.get_suptitle() and DATA in caption.lower() and "n = 60" in caption
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}, caption


def test_reliability_diagram():
    after = evaluation.calibrate(BOTH, evaluation.fit_safeguards(BOTH))
    lines, _ = drawn(plots.reliability_diagram(BOTH, after))
    label = f"After, ECE {evaluation.calibration(after)['value'][0]:.3f}"
    expected = evaluation.reliability(after.of("Weak"))[["confidence", "accuracy"]]
    assert lines[label] == pytest.approx(expected.to_numpy())


def test_referral_and_decision_curves():
    lines, caption = drawn(plots.referral_curves(BOTH))
    assert lines["Weak"][0] == pytest.approx([0, ACCURACY]) and "No errors to catch: Perfect" in caption
    lines, caption = drawn(plots.decision_curves(BOTH))
    assert lines["Perfect"][:, 1] == pytest.approx(0.5) and "DME, 50%" in caption


def test_subgroup_rows_give_their_size():
    figure = plots.subgroup_scores(evaluation.subgroups(BOTH, ["sex"], resamples=20))
    assert "no dot" in drawn(figure)[1]
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == ["sex: F (n = 20)", "sex: M (n = 39)", "sex: not recorded (n = 1)"]


def test_conditions_and_learning_curve():
    scores = pd.concat(
        [
            SCORES.assign(condition="clean", training_images=400),
            SCORES.assign(condition="away", training_images=50, value=0.6, dataset="elsewhere"),
        ]
    )
    lines, caption = drawn(plots.condition_scores(scores, "accuracy", "Title"))
    assert lines["Weak"][:, 0] == pytest.approx([ACCURACY, 0.6]) and "elsewhere" in caption
    lines, _ = drawn(plots.learning_curve(scores))
    assert lines["Weak"] == pytest.approx(np.array([[50, 0.6], [400, ACCURACY]]), rel=0.01)
    with pytest.raises(RetinabookError, match="no 'condition' column"):
        plots.condition_scores(SCORES)
    with pytest.raises(RetinabookError, match="several scores"):
        plots.learning_curve(scores.assign(training_images=9))


def test_figures_are_listed_and_found_without_importing_the_others():
    script = """
import sys
from retinabook import plots
assert {"latency_traces", "confusion"} <= set(dir(plots)) and not hasattr(plots, "nothing")
assert not [name for name in sys.modules if name.startswith("retinabook.plots.")]
plots.learning_curve
assert not {"retinabook.plots.audit", "retinabook.plots.latency", "openvino"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
