"""Shows a command's arguments in its help exactly as their metavars are written."""

from typing import Any

from typer.core import TyperCommand


class PlainCommand(TyperCommand):
    """Some versions of Typer add brackets and a Python type to each argument, and others do not.

    The context and the formatter are typed as Any, since the module that defines them varies too.
    """

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(one.metavar) for one in self.params if one.param_type_name == "argument")]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for one in self.get_params(ctx):
            if (row := one.get_help_record(ctx)) and one.param_type_name == "argument":
                sections["Arguments"].append((str(one.metavar), row[1]))
            elif row:
                sections["Options"].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
