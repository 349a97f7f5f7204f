"""Reads and writes model files, and loads the models that --soc and --model ask for.

A model file is versioned JSON that holds a name, an ISA generation and the parameters.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictInt

from amxgen.errors import InputError
from amxgen.files import write_whole
from amxgen.isa import Generation
from amxgen.isa.instruction import Chip
from amxgen.json_file import JsonFormat
from amxgen.models.model import FLOATING, Model, Parameter, Provenance, unstated_parameters
from amxgen.models.socs import BUILT_IN, BY_SOC, built_in, soc_names

_FORMAT = JsonFormat("amxgen-model", (1, 2, 3), "model file")


class _StoredParameter(BaseModel):
    model_config = ConfigDict(extra="forbid")
    value: StrictInt
    low: StrictInt
    high: StrictInt
    provenance: Annotated[Provenance, BeforeValidator(lambda word: str(word).strip().lower())]
    source: str


class _StoredModel(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: str
    version: StrictInt
    name: str
    generation: str
    borrowed_from: Chip | None = None
    l2_bytes: StrictInt | None = None
    parameters: dict[str, _StoredParameter]


def load_model(path: Path) -> Model:
    stored = _FORMAT.read(path, _StoredModel)
    try:
        parameters = {name: Parameter(**one.model_dump()) for name, one in stored.parameters.items()}
        if stored.version == 1:
            parameters = unstated_parameters(parameters) | parameters
        generation = Generation.parse(stored.generation)
        own = BY_SOC[generation.label]
        if stored.version < 3:
            parameters = {name: own.parameters[name] for name in FLOATING} | parameters
        if stored.name in (chip.label for chip in Generation if chip != generation):
            raise ValueError(f"the name {stored.name!r} would pass off code for the {generation.label} as that chip's")
        l2_bytes = own.l2_bytes if stored.l2_bytes is None else stored.l2_bytes
        return Model(stored.name, generation, parameters, stored.borrowed_from, l2_bytes)
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def model_document(model: Model) -> dict[str, object]:
    """What the model's file holds."""
    parameters = {name: one._asdict() for name, one in model.parameters.items()}
    header = {"format": _FORMAT.name, "version": _FORMAT.versions[-1]}
    chip = {"name": model.name, "generation": model.generation.label, "borrowed_from": model.borrowed_from}
    return {**header, **chip, "l2_bytes": model.l2_bytes, "parameters": parameters}


def save_model(model: Model, path: Path) -> None:
    write_whole({path: json.dumps(model_document(model), indent=2) + "\n"})


def choose_models(socs: str | None, model_files: Sequence[Path]) -> list[Model]:
    """Those named by --soc and --model, or with neither, the M1 and the M3."""
    models = [*map(built_in, soc_names(socs)), *map(load_model, model_files)]
    for model, path in zip(models[len(models) - len(model_files) :], model_files, strict=True):
        if sum(other.name == model.name for other in models) > 1:
            raise InputError(f"{path}: another model in this run is also named {model.name!r}")
    return models or list(BUILT_IN.values())


def choose_model(soc: str | None, model_file: Path | None) -> Model:
    """Loads the model for a command that takes exactly one."""
    if (soc is None) == (model_file is None):
        raise InputError(f"give either --soc ({', '.join(BY_SOC)}) or --model FILE")
    return load_model(model_file) if model_file else built_in(soc or "")
