"""Reads the versioned JSON files that users keep: schedule records, model files and the harness's results."""

import json
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from amxgen.errors import InputError
from amxgen.files import read_text

Schema = TypeVar("Schema", bound=BaseModel)


class JsonFormat(NamedTuple):
    name: str
    versions: tuple[int, ...]
    kind: str
    """What errors call such a file."""

    def document(self, path: Path) -> dict[str, Any]:
        """The file's JSON, checked for nothing but its format and version."""
        try:
            document = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: {self._cause(error)}") from None
        except RecursionError:
            raise InputError(f"{path}: not a {self.kind}: it is nested too deeply") from None
        except ValueError:
            raise InputError(f"{path}: not a {self.kind}: it holds a number too long to read") from None
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise InputError(f'{path}:1: not a {self.kind}: it lacks "format": "{self.name}"')
        if type(version := document.get("version")) is not int:
            raise InputError(f"{path}:1: its version is {version!r:.40}, which is no whole number")
        if version not in self.versions:
            raise InputError(
                f"{path}:1: a version {version} {self.kind}, and this amxgen reads up to version {self.versions[-1]}; "
                "upgrade it"
            )
        return document

    def read(self, path: Path, schema: type[Schema]) -> Schema:
        try:
            return schema.model_validate(self.document(path))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].partition(" or instance of")[0]  # the rest would name a class of ours
            raise InputError(f"{path}: {'.'.join(map(str, problem['loc'])) or self.kind}: {cause}") from None

    def _cause(self, error: json.JSONDecodeError) -> str:
        if error.doc.strip() and not error.doc.lstrip().startswith("{"):
            return f"not a {self.kind}: it is not JSON"
        rest = error.doc[error.pos :].rstrip()
        ended_early = "\n" not in rest and not rest.endswith("}")
        return f"not valid JSON: {'it is truncated before its closing brace' if ended_early else error.msg}"
