"""Write labelled draws as ArviZ reads them."""

from pathlib import Path
from typing import Any

import h5netcdf
import h5py

PACKED = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


def write_netcdf(tree: Any, path: Path) -> None:
    """The DataTree's own `to_netcdf` imports Dask if it is installed, which takes far longer."""
    with h5netcdf.File(path, "w") as file:
        for name, node in tree.children.items():
            group = file.create_group(name)
            group.dimensions = dict(node.sizes)
            if labels := [label for label in node.coords if label not in node.dims]:
                group.attrs["coordinates"] = " ".join(labels)
            for key, variable in node.variables.items():
                values = variable.to_numpy()
                kind = {"U": h5py.string_dtype(), "b": "int8"}.get(values.dtype.kind, values.dtype)
                packed = PACKED if key == "yield" else {}
                stored = group.create_variable(
                    key, variable.dims, data=values.astype(kind), **packed
                )
                if values.dtype == bool:
                    stored.attrs["dtype"] = "bool"
