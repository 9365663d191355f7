import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.files.documents import read_tree
from bayescrowd.files.storage import write_file


def test_a_tree_comes_back_as_xarray_would_have_stored_it(tmp_path):
    names = {"worker": np.array(["a", "żółć", ""], object), "day": pd.date_range("2026-01-01", periods=2)}
    values = {
        "skill": (("worker", "day"), np.array([[0.5, np.nan]] * 3, np.float32), {"about": "text"}),
        "judge": ("worker", [True, False, True]),
        "temper": 0.25,
    }
    tree = xr.DataTree.from_dict(
        {
            "/": xr.Dataset(coords={"label": ["x", "yz"]}, attrs={"format": 1, "correlation": np.nan}),
            "/posterior": xr.Dataset(values, names),
            "/panel/judges": xr.Dataset({"start": ("label", [1, 2])}, attrs={"depth": np.inf}),
        }
    )
    write_file(tmp_path / "ours.nc", tree)
    tree.to_netcdf(tmp_path / "theirs.nc", engine="h5netcdf")
    xr.testing.assert_identical(read_tree(tmp_path / "ours.nc", ""), read_tree(tmp_path / "theirs.nc", ""))
