"""The sampler's draws, kept in a run's folder so that an unchanged run is not fitted again."""

import json
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ensemble_eval.calibration.inference import Samples

FILE_NAME = "draws.npz"


@dataclass(frozen=True)
class StoredSamples:
    """The latest fit's. They can be made again, so a file that cannot be read or written is no
    error. The archive's checksums catch one that was cut short, or written by two commands."""

    folder: Path

    def get(self, key: str) -> Samples | None:
        unreadable = OSError, ValueError, KeyError, EOFError, BadZipFile
        with (
            suppress(*unreadable),
            np.load(BytesIO((self.folder / FILE_NAME).read_bytes())) as file,
        ):
            if file["key"] == key:
                return file["draws"], json.loads(file["diagnostics"].item())
        return None

    def __setitem__(self, key: str, samples: Samples) -> None:
        with suppress(OSError):
            draws, diagnostics = samples
            np.savez(
                self.folder / FILE_NAME, key=key, draws=draws, diagnostics=json.dumps(diagnostics)
            )
