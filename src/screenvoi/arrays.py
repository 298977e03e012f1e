"""Names for the kinds of array that pass between packages."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Codes = NDArray[np.int16]  # one row a condition, one level number a factor

NO_CONDITIONS: Indices = np.zeros(0, np.intp)
