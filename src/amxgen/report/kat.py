"""Formats known answers and their verdicts as text or JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from amxgen.selftest.known_answers import Decapsulation, Verdict


def _word(verdict: Verdict) -> str:
    return "ok" if verdict.matches else "FAULT" if verdict.fault else "WRONG"


def _with_outcome(result: Verdict | Decapsulation) -> dict[str, object]:
    return asdict(result) | {"matches": result.matches}


def response_json(text: str, verdict: Verdict) -> str:
    fields = (dict(line.split(" = ") for line in record.splitlines()) for record in text.split("\n\n"))
    records = [record | {"count": int(record["count"])} for record in fields]
    return json.dumps({"verdict": _with_outcome(verdict), "records": records}, indent=2)


def progress_line(verdict: Verdict) -> str:
    return f"{verdict.scheme} on {verdict.soc}: {_word(verdict)}"


def verdicts_json(verdicts: Sequence[Verdict]) -> str:
    return json.dumps({"verdicts": [_with_outcome(verdict) for verdict in verdicts]}, indent=2)


def verdicts_text(verdicts: Sequence[Verdict]) -> str:
    rows = {"scheme": list(dict.fromkeys(verdict.soc for verdict in verdicts))}
    for verdict in verdicts:
        rows.setdefault(verdict.scheme, []).append(_word(verdict))
    table = [f"{name:<20}{''.join(f'{cell:<10}' for cell in cells)}".rstrip() for name, cells in rows.items()]
    scope = "the first record" if verdicts[0].records == 1 else f"all {verdicts[0].records} records"
    summary = f"{sum(one.matches for one in verdicts)} of {len(verdicts)} match the official digest of {scope}."
    return "\n".join([*table, "", *(verdict.fault for verdict in verdicts if verdict.fault), summary])


def decapsulations_json(scheme: str, soc: str, results: Sequence[Decapsulation]) -> str:
    return json.dumps({"scheme": scheme, "soc": soc, "records": [_with_outcome(one) for one in results]}, indent=2)


def decapsulations_text(scheme: str, soc: str, results: Sequence[Decapsulation], file: Path) -> str:
    wrong = [
        f"{file}:{one.line}: record {one.count}, field ss: {one.expected}, but ct decapsulates to {one.computed}"
        for one in results
        if not one.matches
    ]
    return "\n".join([*wrong, f"{scheme} on {soc}: {len(results) - len(wrong)} of {len(results)} records match."])
