"""Builds and links a user's project as a Mac would, into an image that Unicorn can run."""

from amxgen.machine.project.building import Function, Project, build_function, is_machine_code
from amxgen.machine.project.signature import CType

__all__ = ["CType", "Function", "Project", "build_function", "is_machine_code"]
