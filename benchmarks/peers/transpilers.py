"""Exporters that write an SVC out as straight-line code. Large models take minutes to compile."""

import sys

import numpy as np
from sklearn.svm import SVC

from benchmarks.peers.peer import Peer, pair_vote, peer_program, scaled_predictor, scaler


def micromlgen_svm(offset: np.ndarray, scale: np.ndarray, svc: SVC) -> Peer:
    """With two classes, version 1.1.28 flips the intercept's sign, so its C can differ from `predict`."""
    from micromlgen import port

    files = {
        "model.h": port(svc),
        # Debian's bare-metal compiler has no C++ library, and this header is all of it that the code wants.
        "cstdarg": "#include <stdarg.h>\n",
        "model.cpp": """#include <math.h>
#include <stdint.h>
#include "model.h"
extern "C" int classify(float *z) { return Eloquent::ML::Port::SVM().predict(z); }
""",
    }
    tables, scaling = scaler(offset, scale)
    program = peer_program(
        f"{tables}int classify(float *z);", f"{scaling}output[0] = classify(z);", files, ("-fno-exceptions",)
    )
    return Peer("micromlgen", program, scaled_predictor(offset, scale, svc))


def m2cgen_svm(offset: np.ndarray, scale: np.ndarray, svc: SVC) -> Peer:
    """m2cgen works in doubles and stops at the decision values, so the vote is added here."""
    import m2cgen

    # It recurses once for each term of a sum.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 20 * len(svc.support_))
    try:
        code = m2cgen.export_to_c(svc)
    finally:
        sys.setrecursionlimit(limit)
    classes = len(svc.classes_)
    if classes == 2:
        decision = "output[0] = score(z) > 0;"
    else:
        decision = f"""double decisions[{classes * (classes - 1) // 2}];
    score(z, decisions);
    {pair_vote(classes, "decisions[pair] > 0")}"""
    tables, scaling = scaler(offset, scale, "double")
    program = peer_program(tables + code, scaling + decision)
    return Peer("m2cgen", program, scaled_predictor(offset, scale, svc))
