"""The data and runs that each notebook will ask for, known before any of them starts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from retinabook.recipe import Recipe
from retinabook.workbook.profile import NOTEBOOKS, Profile, Splitting
from retinabook.workbook.recipes import scaled_recipe, variants

STUDY_RECIPES = {"scaling": "efficientnet-scaling", "tuning": "pso-transfer"}
CONFIGURATIONS = ("cataract-frozen-baseline", "cataract-severe-focused", "cataract-final-frozen")
RECOMMENDED = ("recommended-oct", "recommended-fundus")
LEAK_PHANTOMS = "leak phantoms"


@dataclass(frozen=True)
class Planned:
    """`runs` trainings like `recipe`, from the file `source`, on `share` of the images of `data`."""

    source: str
    recipe: Recipe
    data: tuple[str, ...]
    split: Splitting
    runs: int
    share: float = 1


def datasets(profile: Profile, notebook: str) -> list[str]:
    external = {"tuning": profile.tuning.external, "generalisation": profile.generalisation.external}
    own = {"audit": profile.audit.datasets, **{study: [name] for study, name in external.items()}}.get(
        NOTEBOOKS[notebook], []
    )
    trained = [name for planned in plan(profile, notebook) for name in planned.data if name != LEAK_PHANTOMS]
    return list(dict.fromkeys(trained + own))


def plan(profile: Profile, notebook: str) -> list[Planned]:
    """An upper bound: a search may repeat a trial, and a notebook may find a run stored."""
    planner = _PLANNERS.get(NOTEBOOKS[notebook])
    return list(planner(profile)) if planner else []


def _each(
    source: str,
    recipes: Iterable[Recipe],
    data: tuple[str, ...],
    *splits: Splitting | None,
    times: int = 1,
    share: float = 1,
) -> list[Planned]:
    return [
        Planned(source, r, data, s, times * s.folds, share) for r in recipes for s in splits if s is not None
    ]


def _scaling(profile: Profile) -> Iterator[Planned]:
    study, source = profile.scaling, STUDY_RECIPES["scaling"]
    recipe = scaled_recipe(source, profile)
    sweep = variants(recipe, study.variants, study.seeds)
    yield from _each(source, sweep, (study.dataset,), study.split, study.paper_split)
    probe = recipe.replace(name="B0, frozen stage", stages=recipe.stages[:1])
    both = [Splitting(by=by, folds=study.leak_folds) for by in ("image", "patient")]
    yield from _each(source, [probe], (study.dataset,), *both)
    yield from _each(source, [probe.replace(size=study.leak_size)], (LEAK_PHANTOMS,), *both)


def _cataract(profile: Profile) -> Iterator[Planned]:
    study = profile.cataract
    for source in CONFIGURATIONS:
        recipe = scaled_recipe(source, profile).replace(steps_per_epoch=study.steps_per_epoch)
        yield from _each(source, [recipe], (study.graded,), study.split)
        yield from _each(source, [recipe], (study.cohort,), study.cohort_split)


def _neonet(profile: Profile) -> Iterator[Planned]:
    study = profile.neonet
    for source in study.tuned + study.untuned:
        recipe = scaled_recipe(source, profile)
        grid = [recipe.replace(learning_rate=rate, batch_size=batch) for rate, batch in study.grid]
        share = len(study.classes) / 8 if study.dataset == "oct-c8" and not profile.phantoms else 1
        chosen = grid if source in study.tuned else [recipe]
        yield from _each(source, chosen, (study.dataset,), study.split, study.paper_split, share=share)


def _tuning(profile: Profile) -> Iterator[Planned]:
    study, source = profile.tuning, STUDY_RECIPES["tuning"]
    recipe, trials = scaled_recipe(source, profile), study.particles * (study.iterations + 1)
    alone, pooled = (study.dataset,), (study.dataset, study.pooled_with)
    networks = variants(recipe, study.backbones)
    for data, share in ((alone, 1), (alone, 0.45), (pooled, 1)):
        yield from _each(source, networks, data, study.split, study.paper_split, share=share)
    yield from _each(
        source, variants(recipe.replace(input_scale=1 / 255), study.misfed, note="÷ 255"), alone, study.split
    )
    dropped = variants(recipe.replace(dropout=study.dropout), study.tuned, note="dropout")
    yield from _each(source, dropped, pooled, study.split, study.paper_split)
    yield from _each(source, variants(recipe, study.tuned), alone, Splitting(folds=study.wilcoxon_folds))
    swarmed = variants(recipe, study.tuned, note="swarm trials")
    yield from _each(source, swarmed, alone, study.split, times=trials)
    if study.tune_everywhere:
        yield from _each(source, swarmed[:1], pooled, study.split, study.paper_split, times=trials)
        yield from _each(source, swarmed[:1], alone, study.paper_split, times=trials)
    (compared,) = variants(recipe, [study.compared], note="search trials")
    searches = 3 * len(study.search_seeds) - (study.compared in study.tuned)
    yield Planned(source, compared, alone, study.split, searches * trials)


def _explanations(profile: Profile) -> Iterator[Planned]:
    """It loads runs of notebooks 02 and 05, and trains them only where those have not run."""
    for name, backbones in (("scaling", ["efficientnet-b0"]), ("tuning", profile.explanations.backbones)):
        source, study = STUDY_RECIPES[name], getattr(profile, name)
        yield from _each(
            source,
            variants(scaled_recipe(source, profile), backbones),
            (study.dataset,),
            study.split,
            times=0,
        )
    scaling, recipe = profile.scaling, scaled_recipe(RECOMMENDED[0], profile)
    yield from _each(RECOMMENDED[0], [recipe], (scaling.dataset,), scaling.split)
    if profile.phantoms is None:  # The pointing game's phantoms are counted as a share of notebook 02's.
        own, leak = profile.explanations.phantoms, scaling.leak_phantoms
        share = own.patients * own.scans_per_patient / (leak.patients * leak.scans_per_patient)
        small = recipe.replace(size=profile.explanations.phantom_size)
        yield from _each(RECOMMENDED[0], [small], (LEAK_PHANTOMS,), Splitting(), share=share)


def _latency(profile: Profile) -> Iterator[Planned]:
    """It loads runs of notebooks 02 and 06, and trains them only where those have not run."""
    study, source = profile.scaling, STUDY_RECIPES["scaling"]
    scaled = variants(scaled_recipe(source, profile), profile.latency.exports.scaled)
    for name, recipes in ((source, scaled), (RECOMMENDED[0], [scaled_recipe(RECOMMENDED[0], profile)])):
        yield from _each(name, recipes, (study.dataset,), study.split, times=0)


def _generalisation(profile: Profile) -> Iterator[Planned]:
    scaling, cataract, scans = profile.scaling, profile.cataract, (profile.scaling.dataset,)
    papers, oct_recipe, fundus = (
        scaled_recipe(name, profile) for name in (STUDY_RECIPES["scaling"], *RECOMMENDED)
    )
    yield from _each(STUDY_RECIPES["scaling"], [papers], scans, scaling.split, scaling.paper_split, times=0)
    yield from _each(RECOMMENDED[0], [oct_recipe], scans, scaling.split, times=0)
    yield from _each(RECOMMENDED[0], [oct_recipe], scans, scaling.paper_split)
    for share in profile.generalisation.training_shares:
        yield from _each(RECOMMENDED[0], [oct_recipe], scans, scaling.split, share=share)
    yield from _each(RECOMMENDED[1], [fundus], (cataract.cohort,), cataract.cohort_split)
    yield from _each(RECOMMENDED[1], [fundus], (cataract.graded,), cataract.split, times=2)


def _own_images(profile: Profile) -> Iterator[Planned]:
    if example := profile.own_images.example:
        yield from _each(RECOMMENDED[0], [scaled_recipe(RECOMMENDED[0], profile)], (example,), Splitting())


_PLANNERS = {
    "generalisation": _generalisation,
    "own_images": _own_images,
    "scaling": _scaling,
    "cataract": _cataract,
    "neonet": _neonet,
    "tuning": _tuning,
    "explanations": _explanations,
    "latency": _latency,
}
