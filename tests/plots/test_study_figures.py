"""The studies' figures draw without a warning, name their data, and show the numbers they were given."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics

from retinabook import evaluation, plots
from retinabook.data.dataset import Dataset
from retinabook.errors import RetinabookError

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
CLASSES, DATA = ("CNV", "DME", "DRUSEN"), "synthetic test phantoms"
TRUTH = np.arange(30) % 2  # DRUSEN is missing.
ROWS = pd.DataFrame({"image": [f"{i}.png" for i in range(30)], "label": np.array(CLASSES)[TRUTH]}).assign(
    patient=[f"p{i // 4}" for i in range(30)]
)


def run(model, skill, seed=0):
    logits = np.random.default_rng(seed).normal(size=(30, 3)) + skill * np.eye(3)[TRUTH]
    names = {"dataset": DATA, "protocol": "by patient", "run": model, "model": model, "role": "test"}
    return evaluation.Predictions.from_logits(
        ROWS, logits, CLASSES, seed=seed, fold=0, embeddings=logits, **names
    )


WEAK = run("Weak", 1)
BOTH = evaluation.combine(WEAK, run("Weak", 1, seed=1), run("Perfect", 20))


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert figure.get_suptitle() and DATA in " ".join(figure.get_supxlabel().lower().split())
    return figure.axes


def words(artists):
    return [artist.get_text() for artist in artists]


@pytest.fixture(scope="module")
def scores():
    return evaluation.score(BOTH, resamples=50)


@pytest.fixture
def dataset(tmp_path):
    for shade, name in enumerate(ROWS["image"]):
        Image.new("RGB", (12, 8), (shade, 100, 200)).save(tmp_path / name)
    paths = [str(tmp_path / name) for name in ROWS["image"]]
    manifest = ROWS.assign(path=paths, frame=0, hash=[f"{i:02}" for i in range(30)])
    return Dataset("test", manifest, CLASSES, tmp_path, synthetic=True)


@pytest.fixture
def trials():
    fitness = [0.5, 0.7, 0.6, 0.9, np.nan, 0.8]
    table = {"trial": range(1, 7), "particle": [0, 1] * 3, "validation_accuracy": fitness}
    settings = {
        "learning_rate": np.logspace(-5, -3, 6),
        "batch_size": 32,
        "dropout": np.linspace(0.1, 0.5, 6),
    }
    return pd.DataFrame(table | settings).assign(method="PSO", model="A", seed=0)


def test_confusion_shows_the_first_seeds_counts():
    panel = drawn(plots.confusion(BOTH))[0]
    counts = metrics.confusion_matrix(TRUTH, WEAK.predicted, labels=range(3))[:2].ravel()
    assert [text.split("\n")[0] for text in words(panel.texts)] == [
        *map(str, counts),
        "missing from this split",
    ]


@pytest.mark.parametrize(
    ("name", "area"),
    [("roc_curves", metrics.roc_auc_score), ("precision_recall_curves", metrics.average_precision_score)],
)
def test_curves_state_their_areas(name, area):
    legend = drawn(getattr(plots, name)(BOTH))[0].get_legend()
    assert words(legend.texts) == [
        f"{area(k == TRUTH, WEAK.probabilities[:, k]):.3f}  {CLASSES[k]}" for k in (0, 1)
    ]


def test_the_overlaid_curve_encloses_the_macro_auc():
    x, y = drawn(plots.roc_overlay(BOTH))[0].lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(evaluation.score(WEAK, ["auc"], 1)["value"].item())


def test_each_classs_probabilities_sum_to_one():
    panel = drawn(plots.probability_distributions(BOTH))[0]
    assert [patch.get_data().values.sum() for patch in panel.patches] == pytest.approx([1, 1])


def test_the_embedding_map_is_capped_and_marks_errors():
    *dots, rings = drawn(plots.embedding_map(BOTH))[0].collections
    assert len(rings.get_offsets()) == (WEAK.predicted != TRUTH).sum()
    *dots, rings = drawn(plots.embedding_map(BOTH, most=10))[0].collections
    assert sum(len(each.get_offsets()) for each in dots) == 10
    with pytest.raises(RetinabookError, match="no embeddings"):
        plots.embedding_map(replace(BOTH, embeddings=None))


def test_model_comparison_sets_protocols_beside_published_values(scores):
    both = pd.concat([scores, scores.assign(protocol="by image")])
    published = pd.DataFrame({"model": ["Perfect", "Absent"], "metric": "accuracy", "value": [0.97, 0.5]})
    first, second, quoted = drawn(plots.model_comparison(both, ("accuracy", "mcc"), published))[0].lines
    assert first.get_xdata().tolist() == scores["value"][scores["metric"] == "accuracy"].tolist()
    assert (first.get_ydata() < second.get_ydata()).all()
    assert quoted.get_xydata().tolist() == [[0.97, 1]]


def test_class_figures_name_a_missing_class(scores):
    assert words(drawn(plots.class_comparison(scores))[2].texts) == ["missing from this split"]
    shares = plots.variance_shares(evaluation.f1_variance_shares(scores), DATA)
    assert words(drawn(shares)[0].texts)[2] == "missing from this split"


def test_forest_plots_take_pairs_protocols_or_nothing():
    pairs = drawn(plots.paired_differences(evaluation.compare(BOTH), DATA))[0]
    gaps = drawn(plots.paired_differences(evaluation.protocol_gap(BOTH, BOTH), DATA))[0]
    none = drawn(plots.paired_differences(evaluation.compare(WEAK), DATA))[0]
    assert words(pairs.get_yticklabels()) == ["Weak − Perfect"]
    assert words(gaps.get_yticklabels()) == ["Weak", "Perfect"]
    assert words(none.texts) == ["There is no pair to compare"]


def test_costs_are_in_millions_and_billions(scores):
    costs = pd.DataFrame({"model": ["Perfect"], "parameters": [4e6], "flops": [8e8]})
    panels = drawn(plots.accuracy_against_cost(scores, costs))
    assert [panel.lines[1].get_xydata().tolist() for panel in panels] == [[[4, 1]], [[0.8, 1]]]


def test_training_curves_show_one_run_and_its_stage_boundary():
    epochs = {
        "epoch": [1, 2, 3],
        "stage": [0, 0, 1],
        "loss": [3, 2, 1],
        "val_loss": [4, 3, 5],
        "kept": [0, 1, 1],
    }
    history = pd.DataFrame(epochs).assign(model="A", seed=5, fold=0)
    figure = plots.training_curves(pd.concat([history, history.assign(seed=1, loss=9)]), DATA, ["loss"])
    training, _, kept, boundary = drawn(figure)[0].lines
    assert training.get_ydata().tolist() == [3, 2, 1]
    assert kept.get_xydata().tolist() == [[2, 3], [3, 5]]
    assert boundary.get_xdata()[0] == 2.5


def test_the_grid_frames_the_chosen_cell():
    table = pd.DataFrame({"model": ["B", "B", "A"], "learning_rate": [1e-3, 1e-4, 1e-4], "batch_size": 16})
    table = table.assign(validation_accuracy=[0.5, 0.9, 0.7], chosen=[False, True, True])
    panel = drawn(plots.grid_heat_map(table, DATA))[0]
    cells = {text.get_position(): text.get_text() for text in panel.texts}
    assert [cells[tuple(np.round(frame.get_center()))] for frame in panel.patches] == ["0.900", "0.700"]


def test_examples_come_from_different_patients_in_hash_order(dataset):
    panels = drawn(plots.examples(dataset, per_class=2, size=16))
    assert [panel.images[0].get_array()[0, 0, 0] for panel in panels if panel.images] == [0, 4, 1, 5]


def test_channels_are_red_green_blue(dataset):
    panels = drawn(plots.colour_channels(dataset))[1:]
    assert [panel.images[0].get_array()[0, 0] for panel in panels] == [0, 100, 200]


def test_mistakes_start_with_the_surest_and_cope_with_none(dataset):
    surest = np.argmax(WEAK.probabilities.max(axis=1) * (WEAK.predicted != TRUTH))
    assert drawn(plots.mistakes(dataset, BOTH, count=3))[0].images[0].get_array()[0, 0, 0] == surest
    assert words(drawn(plots.mistakes(dataset, BOTH.of("Perfect")))[0].texts) == [
        "No image was misclassified"
    ]


def test_convergence_is_the_mean_best_so_far(trials):
    two = pd.concat([trials, trials.assign(seed=1, validation_accuracy=0.5)])
    line = drawn(plots.search_convergence(two, DATA))[0].lines[0]
    assert line.get_ydata().tolist() == pytest.approx([0.5, 0.6, 0.6, 0.7, 0.7, 0.7])


def test_one_search_marks_its_best_trial_and_each_particle(trials):
    star = drawn(plots.search_scatter(trials, DATA))[2].collections[1]
    np.testing.assert_allclose(star.get_offsets(), [[0.34, 0.9]])
    lines = drawn(plots.search_parallel(trials, DATA))[0].collections[0].get_segments()
    np.testing.assert_allclose(lines[-1][:, 1], [0.6, 0.5, 0.6, 1])
    paths = drawn(plots.search_trajectory(trials, DATA))[0].lines
    assert [len(path.get_data_3d()[0]) for path in paths] == [2, 3]


def test_shap_puts_the_most_influential_first():
    values = pd.DataFrame({"trial": [1, 2] * 2, "parameter": ["dropout"] * 2 + ["learning_rate"] * 2})
    panel = drawn(plots.search_shap(values.assign(setting=[1, 2] * 2, shap=[0.01, 0, -0.2, 0.2]), DATA))[0]
    assert words(panel.get_yticklabels())[0] == "Learning rate\nmean |SHAP| 0.2000"
