"""A pytest plugin that puts Kx in LAPACK's place, under NumPy's and SciPy's functions.

Their own checks and conversions stay.
"""

import collections
import types

import numpy as np
import scipy.linalg
from numpy.linalg import _linalg
from scipy.linalg import _basic, _decomp_qr

import kx

calls = collections.Counter()


def solve(a, b, rcond):
    """To LAPACK, an rcond of 0 or less stands for the unit roundoff."""
    fit = kx.lstsq(a, b, rcond if rcond > 0 else np.finfo(a.dtype).eps / 2)
    return fit.solution, fit.residuals, fit.rank, kx.svdvals(a)


def qr_r_raw(a, signature):
    a[...], tau = kx.geqrf(a)
    return tau


def spectral(function, *options):
    """NumPy's loops cast their input, and report a NaN by the invalid flag."""

    def call(a, signature):
        results = function(a.astype(signature[0]), *options)
        values = results[len(results) == 3] if isinstance(results, tuple) else results
        if np.isnan(values).any():
            np.subtract(np.inf, np.inf)
        return results

    return call


GUFUNCS = {
    "eigh_lo": spectral(kx.eigh, "L"),
    "eigh_up": spectral(kx.eigh, "U"),
    "eigvalsh_lo": spectral(kx.eigvalsh, "L"),
    "eigvalsh_up": spectral(kx.eigvalsh, "U"),
    "svd": spectral(kx.svdvals),
    "svd_s": spectral(kx.svd, False),
    "svd_f": spectral(kx.svd, True),
    "qr_r_raw": qr_r_raw,
    "qr_reduced": lambda h, tau, signature: kx.orgqr(h, tau),
    "qr_complete": lambda h, tau, signature: kx.orgqr(h, tau, "complete"),
    "lstsq": lambda a, b, rcond, signature: solve(
        a.astype(signature[0]), b.astype(signature[0]), rcond
    ),
}


def geqrf(a, overwrite_a, **_):
    """f2py refuses a flag that is no number, and a test counts on that."""
    int(overwrite_a)
    return *kx.geqrf(a), np.ones(1), 0


def geqp3(a, **_):
    h, tau, order = kx.geqrf(a, pivoting=True)
    return h, order + 1, tau, np.ones(1), 0


def orgqr(h, tau, **_):
    """The columns beyond the reflectors are not initialized."""
    mode = "complete" if h.shape[1] > len(tau) else "reduced"
    return kx.orgqr(h[:, : len(tau)], tau, mode), np.ones(1), 0


def ormqr(side, trans, h, tau, c, **_):
    return kx.ormqr(h, tau, c, side == "L", trans != "N"), np.ones(1), 0


def trtrs(a, b, lower, trans, unitdiag, **_):
    if not (unitdiag or a.diagonal().all()):
        return b, 1 + int(np.argmin(a.diagonal() != 0))
    turned = [a, a.T, a.conj().T][trans]
    return kx.solve_triangular(turned, b, bool(lower) == bool(trans), True, unitdiag), 0


def gelsd(a, b, *options, rcond=None):
    """B has a row for each row or column of A. Below X, its norm is the residual's."""
    (m, n), room = a.shape, np.zeros_like(b)
    room[:n], residuals, rank, values = solve(a, b[:m], rcond or options[-3])
    room[n : n + 1] = np.sqrt(residuals)
    return room, values, int(rank), 0


def gelss(a, b, rcond, *_, **__):
    x, values, rank, status = gelsd(a, b, rcond=rcond)
    return None, x, values, rank, None, status


def gelsy(a, b, order, rcond, *_):
    x, _, rank, status = gelsd(a, b, rcond=rcond)
    return None, x, order, rank, status


ROUTINES = {
    each.__name__: each
    for each in (geqrf, geqp3, orgqr, ormqr, trtrs, gelsd, gelss, gelsy)
}


def counted(name, function, dtype=None):
    """f2py gives a routine its arrays in the routine's own type."""

    def call(*arguments, **options):
        calls[name] += 1
        return function(
            *(
                x.astype(dtype) if dtype and isinstance(x, np.ndarray) else x
                for x in arguments
            ),
            **options,
        )

    return call


def get_lapack_funcs(names, arrays=(), **options):
    found = scipy.linalg.get_lapack_funcs(names, arrays, **options)
    if isinstance(names, str):
        assert names not in ROUTINES
        return found
    for at, (name, own) in enumerate(zip(names, found, strict=True)):
        if name in ROUTINES:
            found[at] = counted(name, ROUTINES[name], own.dtype)
            found[at].dtype, found[at].typecode = own.dtype, own.typecode
    return found


def pytest_configure():
    ours = {name: counted(name, each) for name, each in GUFUNCS.items()}
    _linalg._umath_linalg = types.SimpleNamespace(**vars(_linalg._umath_linalg) | ours)
    _basic.get_lapack_funcs = _decomp_qr.get_lapack_funcs = get_lapack_funcs


def pytest_terminal_summary(terminalreporter):
    unused = {*GUFUNCS, *ROUTINES} - set(calls)
    terminalreporter.write_line(f"routines that Kx never ran: {sorted(unused)}")
