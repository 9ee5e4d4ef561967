"""The parts of the detector. To add one, write its file and name it in `PARTS`.

They fail in different ways. An autoencoder's residuals show a row that breaks the pattern between columns, but not
one that keeps the pattern and lies where no training row does. The distance to the nearest prototype shows that one.
"""

from .contract import Part
from .mahalanobis import Inputs, Residuals
from .prototypes import Prototypes

# A new model has all of these, and a stored one those that it names.
PARTS: dict[str, type[Part]] = {
    "residuals": Residuals,
    "inputs": Inputs,
    "prototypes": Prototypes,
}
