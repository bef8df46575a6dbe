"""The command says what new rows keep to."""

import pandas as pd
import pytest

from support.command import succeed
from support.shops import shop

FOUND = """New rows of 1 keep to these (--set snap=false turns that off):
  Only values that recur: flag, visits, scaled_flag, scaled_visits, code, rank
  2 decimals: net, tax, total
  Constant in the class: limit
  One-hot groups: red to grey, card to cash
  Fixed by grade: rank
  Computed from net, tax: total
"""


@pytest.mark.parametrize("sampler", ["auto", "smote", "smotetomek"])
@pytest.mark.parametrize("snap", [True, False])
def test_what_was_found_is_said_and_kept_to(tmp_path, sampler, snap):
    X, y = shop()
    given, out = tmp_path / "shop.csv", tmp_path / "out.csv"
    X.assign(fraud=y).to_csv(given, index=False)
    options = ["--target", "fraud", "--sampler", sampler, "--set", f"snap={snap}"]
    said = succeed("resample", given, out, *options)
    assert (FOUND in said.out) == snap
    rows = pd.read_csv(out, dtype={"net": str})
    assert rows.net.str.fullmatch(r"\d+(\.\d\d?)?").all() == snap
