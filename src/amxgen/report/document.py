"""Wraps the content of a `--json` report in a document that starts with its format and version."""

import json
from collections.abc import Mapping


def document(kind: str, content: Mapping[str, object]) -> str:
    return json.dumps({"format": f"amxgen-{kind}", "version": 1, **content}, indent=2)
