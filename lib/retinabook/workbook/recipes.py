"""Recipes as params/recipes holds them, and as a profile scales them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from retinabook.errors import RetinabookError, suggest
from retinabook.models.catalogue import backbone
from retinabook.recipe import Recipe
from retinabook.workbook import params
from retinabook.workbook.profile import Profile, load_profile


def recipe_folder() -> Path:
    return params.home() / "params" / "recipes"


def load_recipe(name: str | Path) -> Recipe:
    """A recipe by name or file. It keeps the assumptions of any that it extends."""
    path = params.find(name, recipe_folder(), "recipe")
    layers = params.lineage(path, recipe_folder(), "recipe")
    assumed = [line for layer in layers for line in layer.get("assumed", [])]
    with params.explained(f"recipe {path.stem}", Recipe):
        return Recipe.model_validate(params.merged({"name": path.stem}, *layers, {"assumed": assumed}))


def scaled_recipe(name: str, profile: Profile) -> Recipe:
    """The recipe with the profile's changes: first those for all, then from the shortest matching key."""
    recipe = load_recipe(name)
    everywhere = dict(profile.recipes.get("all", {}))
    if recipe.weights == "none":
        everywhere.pop("weights", None)
    if Path(name).stem.startswith("recommended"):  # Its weights and views are part of the method.
        everywhere = {key: value for key, value in everywhere.items() if key not in ("weights", "views")}
    own = [
        profile.recipes[key] for key in sorted(profile.recipes, key=len) if Path(name).stem.startswith(key)
    ]
    with params.explained(f"profile {profile.name}, under recipes, for {name}", Recipe):
        return recipe.replace(**params.merged(everywhere, *own))


def is_reduced(name: str, profile: Profile) -> bool:
    """Whether the profile trains this recipe otherwise than its paper did."""
    own = load_recipe(name)
    return with_weight_file(scaled_recipe(name, profile), profile) != own.replace(
        weights="none" if own.weights == "none" else "keras"
    )


def searches_less(study: str, profile: Profile) -> bool:
    """Whether the profile gives a study another grid, swarm or dropout than its paper had."""
    own, full = (
        getattr(profile, study),
        getattr(load_profile(params.SHIPPED / "params" / "paper.yaml"), study),
    )
    return any(
        getattr(own, key, None) != getattr(full, key, None)
        for key in ("grid", "particles", "iterations", "dropout")
    )


def check_keys(profile: Profile) -> None:
    """Refuse a change that would reach no recipe."""
    names = [path.stem for path in recipe_folder().glob("*.yaml")]
    names += [Path(name).stem for name in profile.neonet.tuned + profile.neonet.untuned]
    for key in profile.recipes:
        if key != "all" and not any(name.startswith(key) for name in names):
            raise RetinabookError(
                f"In profile {profile.name}, recipes.{key} matches no recipe. "
                f"{suggest(key, ['all', *sorted(set(names))])}"
            )


def variants(
    recipe: Recipe, backbones: Iterable[str], seeds: Sequence[int] = (), note: str = ""
) -> list[Recipe]:
    """The recipe on each backbone and seed, named by the backbone and the note."""
    return [
        recipe.replace(backbone=name, seed=seed, name=backbone(name).title + (note and f", {note}"))
        for name in backbones
        for seed in seeds or [recipe.seed]
    ]


def with_weight_file(recipe: Recipe, profile: Profile) -> Recipe:
    if recipe.weights == "none" or recipe.backbone not in profile.weight_files:
        return recipe
    return recipe.replace(weights=profile.weight_files[recipe.backbone])
