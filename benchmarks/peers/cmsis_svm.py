"""CMSIS-DSP's RBF SVM. It decides between two classes, so more take one instance a pair."""

from itertools import combinations

import numpy as np
from sklearn.svm import SVC

from benchmarks.cmsis import cmsis_source
from benchmarks.peers.peer import (
    Peer,
    float_literal,
    float_table,
    pair_vote,
    peer_program,
    scaled_predictor,
    scaler,
)
from benchmarks.peers.reference import libsvm_form


def cmsis_svm(offset: np.ndarray, scale: np.ndarray, svc: SVC) -> Peer:
    """Each pair stores only the vectors that it uses. This is the scalar code, on Helium cores too."""
    coefficients, intercepts = libsvm_form(svc)
    owner = np.repeat(np.arange(len(svc.classes_)), svc.n_support_)
    tables, scaling = scaler(offset, scale)
    instances = []
    for pair, (a, b) in enumerate(combinations(range(len(svc.classes_)), 2)):
        weights = np.select([owner == a, owner == b], [coefficients[b - 1], coefficients[a]])
        used = np.flatnonzero(weights)
        tables += float_table(f"weights_{pair}", weights[used])
        tables += float_table(f"vectors_{pair}", svc.support_vectors_[used])
        instances.append(
            f"{{{len(used)}, {len(offset)}, {float_literal(intercepts[pair])}, "
            f"weights_{pair}, vectors_{pair}, verdicts, {float_literal(svc.gamma)}}}"
        )
    declarations = f"""#include "dsp/svm_functions.h"
{tables}
static const int32_t verdicts[] = {{0, 1}};
static const arm_svm_rbf_instance_f32 pairs[] = {{{", ".join(instances)}}};
"""
    body = f"""{scaling}
    int32_t verdict;
    {pair_vote(len(svc.classes_), "arm_svm_rbf_predict_f32(&pairs[pair], z, &verdict), verdict")}"""
    root = cmsis_source()
    files = {"cmsis_svm.c": (root / "Source/SVMFunctions/arm_svm_rbf_predict_f32.c").read_text()}
    # __GNUC_PYTHON__ is the library's own switch for building without CMSIS-Core, which the package lacks.
    flags = (
        *(f"-I{root / name}" for name in ("Include", "PrivateInclude")),
        "-D__GNUC_PYTHON__",
        "-DARM_MATH_AUTOVECTORIZE",
    )
    program = peer_program(declarations, body, files, flags)
    return Peer("CMSIS-DSP", program, scaled_predictor(offset, scale, svc))
