"""What the pipeline is asked to do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.readers.periods import columns_meant
from ensemble_eval.readers.raters import by_file, named_file
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.margins import Rule
from ensemble_eval.store import Run


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    inputs: Sequence[Path] = ()
    """Answers, pairs or harness logs; or one run folder, to go on from what it holds."""
    table: pd.DataFrame | None = None
    """Rows in memory, in place of ``inputs``."""
    columns: Sequence[str] = ()
    scale: Scale | None = None
    """The labels are ratings. A panel file's rubric, or the run's own, says so too."""
    judges: Sequence[Any] = ()
    panel: Path | None = None
    verdicts: Sequence[Path] = ()
    labels: Sequence[Path] = ()
    """Files of labels, each perhaps as ``NAME=FILE``."""
    raters: Mapping[Path, str] = field(default_factory=dict)
    """The rater of each of those files that was given a name."""
    out: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The fields of ``Settings`` that were given, with ``profile`` as a path."""
    save_profile: Path | None = None
    baseline: str | None = None
    rule: Rule = field(default_factory=Rule)
    dry_run: bool = False
    calibrate: bool = True
    """Otherwise only the verdicts are wanted."""
    max_cost: float | None = None
    ray: Mapping[str, Any] | None = None
    """The arguments of ``RayJudge``."""
    add: bool = False
    """The input joins the rows that ``out`` holds."""
    again: bool = False
    """The rows are those that ``out`` already holds. Naming a run as the input sets this."""

    def resolved(self) -> Self:
        """With the raters' names parted from their files, and the folder in which work goes on."""
        files = [named_file(path) for path in self.labels]
        raters = {**self.raters, **by_file(one for one in files if one[0])}
        return replace(self, labels=[path for _, path in files], raters=raters)._placed()

    def _placed(self) -> Self:
        """A run folder given as the input is where the work goes on."""
        if not any(map(Run.exists, self.inputs)):
            if not self.inputs and not self.verdicts and self.table is None:
                raise InputError("There is no input. Name a file, a harness's log or a run folder.")
            if self.out and self.out.resolve() in map(Path.resolve, self.inputs):
                raise InputError(f"--out: {self.out} is the input. Give the run its own folder.")
            if self.add and self.out is None:
                raise InputError("--add needs the run to add to: --out RUN.")
            return replace(self, add=self.add and self.out is not None and Run.begun(self.out))
        path, *others = self.inputs
        if self.add:
            raise InputError("--add takes the new answers as its input, and the run as --out RUN.")
        if others or (self.out or path).resolve() != path.resolve():
            raise InputError(
                "A run folder must be the only input, and takes no --out. To work on a copy of it, "
                "copy the folder."
            )
        Run.open(path).database.close()
        return replace(self, inputs=(), out=path, again=True)

    @property
    def keeps(self) -> bool:
        """The run's judges and settings stand, unless others are given."""
        return self.again or self.add

    def over(self, run: Run) -> str | None:
        return self.settings.get("over", run.settings.over if self.keeps else None)

    def period_column(self, run: Run, columns: Collection[str]) -> str | None:
        """Which of these columns the rows' periods will be read from, if any."""
        return next((name for name in columns_meant(self.over(run)) if name in columns), None)

    @property
    def first(self) -> object:
        """The input, for a message."""
        return (*self.inputs, *self.verdicts, "The table")[0]
