"""Finding and reading the YAML files in params/, which can extend one another."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from retinabook.errors import RetinabookError, suggest

PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def home() -> Path:
    """The folder that holds notebooks/ and params/: the user's own copy where they work in one."""
    here = Path.cwd()
    for folder in (here, here.parent) if here.name == "notebooks" else (here,):
        if (folder / "params" / "published.yaml").is_file() and (folder / "notebooks").is_dir():
            return folder
    return SHIPPED


def find(name: str | Path, folder: Path, kind: str, beside: Path = Path()) -> Path:
    """A YAML file given by its path, or by its bare name in `folder`."""
    if Path(name).suffix in (".yaml", ".yml"):
        if not (beside / name).is_file():
            raise RetinabookError(f"The {kind} file {name} does not exist.")
        return beside / name
    names = sorted(path.stem for path in folder.glob("*.yaml") if path.stem != "published")
    if name not in names:
        raise RetinabookError(f"There is no {kind} named '{name}'. {suggest(str(name), names)}")
    return folder / f"{name}.yaml"


def parse(text: bytes | str, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise RetinabookError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error


def lineage(path: Path, folder: Path, kind: str) -> list[dict[str, Any]]:
    """A file's settings, after those of each file that it extends."""
    chain: list[dict[str, Any]] = []
    seen = set()
    while path.resolve() not in seen:
        seen.add(path.resolve())
        settings = parse(path.read_bytes(), path.name)
        if not isinstance(settings, dict):
            raise RetinabookError(f"{path.name} must hold settings, written as 'name: value'.")
        chain.insert(0, settings)
        if "extends" not in settings:
            return chain
        path = find(str(settings.pop("extends")), folder, kind, path.parent)
    raise RetinabookError(f"{path.name} extends itself. Remove one 'extends' from the loop.")


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. Mappings merge key by key, and lists are replaced whole."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both else value
    return result


@contextmanager
def explained(source: str, model: type[BaseModel]) -> Iterator[None]:
    """Turn a failed validation into a message that names each setting, and the nearest to a misspelt one."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            setting = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                remedy = suggest(str(fault["loc"][-1]), _names(model, fault["loc"][:-1]))
                faults.append(f"there is no setting '{setting}'. {remedy}")
            else:
                faults.append(f"{setting or 'settings'}: {fault['msg'].removeprefix('Value error, ')}.")
        raise RetinabookError(f"In {source}, {' Also, '.join(faults)}") from None
    except ValueError as error:
        raise RetinabookError(f"In {source}, {error}.") from None


def _names(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    """The settings that are valid at a place inside a model."""
    for step in place:
        if step in model.model_fields:
            kind = model.model_fields[str(step)].annotation
            model = next(_models_in(kind), model)
    return [*model.model_fields, *getattr(model, "SHORTHANDS", ())]


def _models_in(kind: Any) -> Iterator[type[BaseModel]]:
    if inspect.isclass(kind) and not get_args(kind) and issubclass(kind, BaseModel):
        yield kind
    for inner in get_args(kind):
        yield from _models_in(inner)
