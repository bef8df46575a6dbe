"""conformance against R's psych and nFactors packages.

R runs in one process that has already loaded its packages and the data, so only the call is timed.
"""

import shutil
import subprocess
from functools import cache
from tempfile import NamedTemporaryFile

import numpy as np
import pytest

from inputs import real
from manifill import conformance_all
from races import Race, as_test


def ask(session, code):
    """Run R code whose value is some counts, and return them; nothing if R stopped."""
    session.stdin.write(f"invisible(capture.output(counts <- {{{code}}})); cat(counts, '\\n')\n")
    session.stdin.flush()
    return [int(count) for count in session.stdout.readline().split()]


@cache
def r_session():
    if not shutil.which("R"):
        return None
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    session = subprocess.Popen(["R", "--vanilla", "--no-echo"], text=True, **pipes)
    return session if ask(session, "library(psych); library(nFactors); 0") else None


def arguments():
    session = r_session() or pytest.skip("needs R with psych and nFactors")
    X = real("musk2")[0]
    with NamedTemporaryFile() as file:
        X.tofile(file.name)
        cells = f"readBin('{file.name}', 'double', {X.size})"
        ask(session, f"x <- matrix({cells}, {len(X)}, byrow=TRUE); set.seed(1); 0")
    return X, session


def race(methods, r_code, slack):
    def ours(X, _):
        return [result.n_factors for result in conformance_all(X, methods, random_state=0).values()]

    return Race(
        survey=True,
        title=f"conformance on musk2: {', '.join(methods)}",
        data=arguments,
        ours=ours,
        peers={"R": lambda _, session: ask(session, r_code)},
        check=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=slack),
    )


FA_PARALLEL = "a <- fa.parallel(x, fm='minres', plot=FALSE); c(a$ncomp, a$nfact)"
PARALLEL = (
    "a <- parallel(subject=nrow(x), var=ncol(x)); "
    "values <- eigen(cor(x), only.values=TRUE)$values; "
    "nScree(x=values, aparallel=a$eigen$mevpea)$Components$nparallel"
)
VSS = (
    "a <- vss(x, n=8, fm='minres', plot=FALSE); c(which.min(a$map), which.max(a$cfit.1), "
    "which.min(a$vss.stats$BIC), which.min(a$vss.stats$SABIC))"
)
JOBS = [
    (["comp", "fact"], FA_PARALLEL, 1),
    (["pa"], PARALLEL, 1),
    (["map", "vss", "bic", "abic"], VSS, 0),
]

test_conformance = as_test([race(*job) for job in JOBS])
