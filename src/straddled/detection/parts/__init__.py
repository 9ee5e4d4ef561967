"""The parts of the detector. To add one, write its file and name it in `PARTS`.

They fail in different ways. An autoencoder's residuals show a row that breaks the pattern between columns, but not
one that keeps the pattern and lies where no training row does. The distances to the nearest centre show that one.
Neither shows a value that lies in a gap of its own column, which its rarity does, nor a level in wrong company.
"""

from .centres import RangeCentres, RankCentres
from .clashes import Clashes
from .contract import Part
from .mahalanobis import Inputs, Residuals
from .rarity import Rarity

# A new model has all of these, and a stored one those that it names.
PARTS: dict[str, type[Part]] = {
    "network": Residuals,
    "inputs": Inputs,
    "rarity": Rarity,
    "clashes": Clashes,
    "ranges": RangeCentres,
    "ranks": RankCentres,
}
