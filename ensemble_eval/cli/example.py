"""``ensemble-eval example``, which gives the guides their inputs without a checkout."""

import filecmp
import shutil
from pathlib import Path
from typing import Annotated

import typer

from ensemble_eval.cli import console
from ensemble_eval.errors import InputError

BUNDLED = Path(__file__).parents[1] / "example"


def example(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the files go.")] = Path(
        "example"
    ),
) -> None:
    """Copy the bundled example files into a folder, to follow the guides."""
    copies = {
        source: folder / source.relative_to(BUNDLED)
        for source in sorted(BUNDLED.rglob("*"))
        if source.is_file() and source.suffix not in (".py", ".pyc")
    }
    missing = {source: copy for source, copy in copies.items() if not copy.exists()}
    for source, copy in copies.items():
        if source not in missing and not filecmp.cmp(source, copy, shallow=False):
            raise InputError(
                f"{copy} exists, and is not the bundled file. Nothing was copied. Move it, or "
                "name another folder: ensemble-eval example FOLDER"
            )
    for source, copy in missing.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    console.out.print(console.plain(f"The example is in {folder}. Its README.md lists the files."))
