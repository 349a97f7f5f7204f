"""Writes a user's kernel file, in which a comment marks the line that a message should name."""

import textwrap

HEAD = """\
import numpy as np

from amxgen import api
from amxgen.algebra import *
from amxgen.dsl import *

"""


def write_kernel(folder, body, before="", name="mine"):
    """The path of a file whose last kernel has this body, and the number of its line that ends in `# here`."""
    text = (
        f"{HEAD}{textwrap.dedent(before)}\n@kernel\ndef {name}(k):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
    )
    path = folder / f"{name}.py"
    path.write_text(text, encoding="utf-8")
    return path, next((n for n, line in enumerate(text.splitlines(), 1) if line.endswith("# here")), None)
