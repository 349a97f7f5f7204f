"""Formats the profile of a KEM's operations as text or JSON."""

from amxgen.report.document import document
from amxgen.report.table import table
from amxgen.workflows.kem_profile import Operation, Profile

_LEAST_SHARE = 0.005  # of an operation's instructions, for a function to have a line of its own


def profile_json(profile: Profile) -> str:
    operations = {
        name: {
            "core_instructions": one.core_instructions,
            "amx_cycles": one.amx_cycles,
            "amx_instructions": one.amx_instructions,
            "kernel_calls": one.kernel_calls,
            "functions": one.functions,
        }
        for name, one in profile.operations.items()
    }
    head = {"scheme": profile.scheme, "soc": profile.path, "kernels": profile.kernels}
    basis = {"core_instructions": "counted", "amx_cycles": "modelled"}
    return document("profile", head | {"basis": basis, "operations": operations})


def profile_text(profile: Profile) -> str:
    where = f"with the {profile.kernels} kernels" if profile.kernels else "on the portable path"
    notes = (
        "Instructions are counted on an emulator, for one call built by Clang at -O2. They are not cycles: there is\n"
        "no model of the core. The kernels' scalar instructions count; AMX's and the random generator's do not."
    )
    sections = (_section(name, one) for name, one in profile.operations.items())
    return "\n\n".join([f"{profile.scheme} {where}", *sections, notes])


def _section(name: str, operation: Operation) -> str:
    total, calls = operation.core_instructions, operation.kernel_calls
    shown = {
        function: count
        for function, count in operation.functions.items()
        if count >= _LEAST_SHARE * total or function in calls
    }
    if others := len(operation.functions) - len(shown):
        shown[f"{others} more"] = total - sum(shown.values())
    rows = [(f"  {one}", f"{count:,}", f"{count / total:.1%}", calls.get(one, "")) for one, count in shown.items()]
    amx = f"{operation.amx_cycles:,} AMX cycles, modelled" if calls else "no AMX"
    header = "  function", "instructions", "share", "kernel calls" * bool(calls)
    return f"{name}: {total:,} core instructions; {amx}\n{table(header, rows, '<>>>')}"
