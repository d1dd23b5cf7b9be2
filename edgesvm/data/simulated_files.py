"""Recordings of the simulated motor, as the files that a user would have."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from edgesvm.data.simulate import RATE, simulate
from edgesvm.files import write_atomically


def write_recordings(folder: Path, states: Sequence[str], count: int, seconds: float, seed: int) -> None:
    """`count` WAV files of each state, at loads from idle to full, and a manifest that groups by load."""
    manifest = ["file,label,group"]
    for number, load in enumerate((np.arange(count) + 0.5) / count):
        for state in states:
            wav, name = io.BytesIO(), f"{state}/load{number}.wav"
            wavfile.write(wav, RATE, simulate(state, seconds, float(load), seed))
            write_atomically(folder / name, wav.getvalue())
            manifest.append(f"{name},{state},load{number}")
    write_atomically(folder / "manifest.csv", "\n".join(manifest) + "\n")
