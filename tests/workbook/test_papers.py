import numpy as np
import pandas as pd
import pytest

from retinabook import evaluation
from retinabook.evaluation.claims import Claim, judge
from retinabook.workbook import params
from retinabook.workbook.papers import Measured, load_paper
from retinabook.workbook.recipes import load_recipe, recipe_folder

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")


def simulated(accuracies, n=4000, dataset="Kermany"):
    """Each model errs on its first images, and mostly on drusen."""
    truth = np.where(np.arange(n) < n // 8, 2, np.arange(n) % 4)
    names = [f"{i:05}" for i in range(n)]
    rows = pd.DataFrame({"image": names, "label": np.array(CLASSES)[truth], "patient": names, "group": names})
    parts = []
    for model, accuracy in accuracies.items():
        answers = np.where(np.arange(n) < n * (1 - accuracy), np.array([0, 1, 3])[np.arange(n) % 3], truth)
        facts = {"dataset": dataset, "protocol": "split by patient", "run": model, "seed": 0, "fold": 0}
        parts.append(
            evaluation.Predictions.from_logits(
                rows, np.eye(4)[answers], CLASSES, model=model, role="test", **facts
            )
        )
    return evaluation.combine(*parts)


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ({"model": "a", "above": 0.9}, "supported"),
        ({"model": "a", "above": 0.95}, "inconclusive"),
        ({"model": "a", "above": 0.97}, "contradicted"),
        ({"model": "a", "below": 0.9}, "contradicted"),
        ({"model": "a", "other": "b", "above": 0}, "supported"),
        ({"model": "a", "other": "*", "above": 0}, "inconclusive"),
        ({"model": "b", "other": "*", "above": 0}, "contradicted"),
        ({"model": "a", "other": "twin", "above": -0.01, "below": 0.01}, "supported"),
        (
            {"model": "a", "metric": "f1:DRUSEN", "other_metrics": ["f1:CNV", "f1:DME"], "below": 0},
            "supported",
        ),
    ],
)
def test_the_verdict_follows_the_interval(claim, expected):
    predictions = simulated({"a": 0.95, "b": 0.9, "twin": 0.95})
    assert judge(Claim(**{"text": "", "metric": "accuracy"} | claim), predictions, 300).outcome == expected


def test_only_the_papers_data_and_training_give_a_verdict():
    paper, models = load_paper("scaling"), {"EfficientNet-B0": 0.98, "EfficientNet-B1": 0.9}

    def verdicts(dataset="Kermany", images=109_309, reduced=False):
        measured = Measured(simulated(models, dataset=dataset), images, "")
        return paper.verdicts({"four classes": measured}, reduced, 300)["Verdict on the paper"].tolist()

    assert verdicts()[:4] == [
        "supported",
        "contradicted",
        "not testable: needs every model",
        "not testable: needs its models",
    ]
    for other in (
        verdicts(dataset="synthetic Kermany phantoms"),
        verdicts(images=816),
        verdicts(reduced=True),
    ):
        assert all(verdict.startswith("not testable") for verdict in other)


def test_the_table_states_each_columns_data_and_leaves_unpublished_cells_empty():
    measured = Measured(
        simulated({"EfficientNet-B2": 0.9}), 9000, "hub weights", 0.5, {"EfficientNet-B1": "no weights"}
    )
    table = (
        load_paper("scaling")
        .beside({"Paper": None, "Here": measured}, ["accuracy"], None, 200)
        .set_index("Model")
    )
    assert "n = 4,000 of 9,000; 50% share a patient" in table.loc["Data and scale", "Here"]
    assert table.loc["Data and scale", "Paper"] == "not run in this profile"
    assert table.loc["EfficientNet-B1", ["Published", "Here"]].tolist() == ["0.9695", "not run: no weights"]
    assert table.loc["EfficientNet-B2", "Published"] == ""
    assert table.loc["EfficientNet-B2", "Here"].startswith("0.900 (")


@pytest.mark.parametrize("study", ["scaling", "cataract", "neonet", "tuning"])
def test_every_claim_has_a_range(study):
    paper = load_paper(study)
    for claim in paper.claims:
        assert (claim.within, claim.above, claim.below) != (None, None, None)
        assert claim.within is None or claim.metric in paper.task(claim.task).results[claim.model]


def test_the_docs_list_every_assumption():
    page = (params.SHIPPED / "docs" / "papers.md").read_text(encoding="utf-8").lower()
    assumed = {line for path in recipe_folder().glob("*.yaml") for line in load_recipe(path.stem).assumed}
    assert len(assumed) > 20
    assert [line for line in assumed if line.lower() not in page] == []
