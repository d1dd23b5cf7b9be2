"""Every variant of every stage gives NumPy's bits on every core, with no warning."""

import numpy as np
import pytest
from machines import STRICT, VARIANTS, random_model

from edgesvm.profiling import profile
from edgesvm.targets.cores import CORES
from edgesvm.verification import verify

# A core for each path through the header: Thumb-1, portable, DSP, Helium and AVR.
PATHS = ("cortex-m0plus", "rv32imc", "cortex-m4", "cortex-m55", "avr")


@pytest.fixture
def ready(need):
    def check(core):
        emulator = {"qemu": ["qemu-system-arm"], "simavr": ["simavr"]}.get(CORES[core].emulator, [])
        need(CORES[core].family.gcc, *emulator)
        return core

    return check


@pytest.mark.parametrize("core", PATHS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_on_each_path(ready, variant, core):
    model, X = random_model(**VARIANTS[variant])
    assert verify(model, X[:10], mcu=ready(core), flags=("-std=c99", *STRICT)).given == 10
