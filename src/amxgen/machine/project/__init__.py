"""Builds and links a user's project as a Mac would, into an image that Unicorn can run."""

from amxgen.machine.project.building import Function, Project, build_function, is_machine_code
from amxgen.machine.project.linked_image import LinkedImage
from amxgen.machine.project.names import readable_name
from amxgen.machine.project.signature import CType, Signature

__all__ = [
    "CType",
    "Function",
    "LinkedImage",
    "Project",
    "Signature",
    "build_function",
    "is_machine_code",
    "readable_name",
]
