"""A command's help: the options of the common job, then the rest under their headings."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

_COMMON = "Common options"


class Grouped(TyperCommand):
    """Typer's own help puts each option's Python type beside it."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            "[OPTIONS]",
            *(x.metavar or "" for x in self.params if isinstance(x, TyperArgument)),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], _COMMON: []}
        for one in self.params:
            if isinstance(one, TyperArgument):
                sections["Arguments"].append((one.metavar or "", _text(one)))
            elif isinstance(one, TyperOption) and not one.hidden:
                names = " / ".join([*one.opts, *one.secondary_opts])
                entry = f"{names} {one.metavar or ''}".strip(), _text(one)
                sections.setdefault(one.rich_help_panel or _COMMON, []).append(entry)
        for heading, entries in sections.items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries, col_max=24)


def _text(one: TyperArgument | TyperOption) -> str:
    text = one.help or ""
    if one.required and isinstance(one, TyperOption):
        return f"{text} Required."
    return f"{text} Default: {one.default}." if one.default and not one.required else text
