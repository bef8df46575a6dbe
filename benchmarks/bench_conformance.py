"""conformance against R's psych and nFactors packages, on the UCI musk2 data.

R runs in one process that has already loaded its packages and the data, so only the call is timed.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from manifill import conformance_all
from races import Race, as_test

DATA = Path(__file__).parents[2] / "shared/data/uci/musk2.csv.gz"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs ../shared")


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
    loading = f"library(psych); library(nFactors); x <- read.csv('{DATA}'); x$class <- NULL"
    return session if ask(session, f"{loading}; x <- as.matrix(x); set.seed(1); 0") else None


def arguments():
    session = r_session() or pytest.skip("needs R with psych and nFactors")
    return pd.read_csv(DATA).drop(columns="class").to_numpy(float), session


def race(methods, r_code, slack):
    def ours(X, _):
        return [result.n_factors for result in conformance_all(X, methods, random_state=0).values()]

    return Race(
        title=f"conformance on musk2: {', '.join(methods)}",
        data=arguments,
        ours=ours,
        peers={"R": lambda _, session: ask(session, r_code)},
        check=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=slack),
        goal=50,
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

test_conformance = as_test(
    [
        race(["comp", "fact"], FA_PARALLEL, slack=1),
        race(["pa"], PARALLEL, slack=1),
        race(["map", "vss", "bic", "abic"], VSS, slack=0),
    ]
)
