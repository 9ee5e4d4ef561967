"""Image files as rows of pixels."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import StraddledError
from ..core.memory import check_size, require_memory


class Images:
    """Images of one size. They are grey if all are, and otherwise in colour."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
        self.names = [path.absolute().relative_to(self.folder) for path in paths]
        shapes = [_shape(path) for path in paths]
        for name, shape in zip(self.names, shapes, strict=True):
            if shape[:2] != shapes[0][:2]:
                raise StraddledError(
                    f"{name} is {shape[1]} x {shape[0]} pixels, but {self.names[0]} is "
                    f"{shapes[0][1]} x {shapes[0][0]}. Resize the images to one size."
                )
        self.shape = max(shapes, key=len)
        check_size(self.folder.name, 1, math.prod(self.shape))

    @property
    def labels(self) -> list[str]:
        """Each one's subfolder, or "" for none."""
        return [name.parts[0] if name.parent.name else "" for name in self.names]

    def rows(self, chosen: slice = slice(None)) -> np.ndarray:
        paths = self.paths[chosen]
        width = math.prod(self.shape)
        require_memory(len(paths) * width, f"Reading {self.folder.name}", "Use fewer images, or smaller ones.")
        rows = np.empty((len(paths), width), np.uint8)
        for row, path in zip(rows, paths, strict=True):
            row[:] = _pixels(path, in_colour=len(self.shape) == 3).ravel()
        return rows


def _shape(path: Path) -> tuple[int, ...]:
    """From the file's header alone."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            is_grey = image.mode != "P" and Image.getmodebase(image.mode) == "L"
            return (image.height, image.width) if is_grey else (image.height, image.width, 3)
    except (OSError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def _pixels(path: Path, in_colour: bool) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.mode in ("I", "F"):
                raise _unreadable(path, "its pixels have 32 bits; a .npy file can hold those")
            # Pillow would clip 16 bits to 255, not scale them.
            is_deep = image.mode.startswith("I;16")
            shallow = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if is_deep else image
            return np.asarray(shallow.convert("RGB" if in_colour else "L"))
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, cause: object) -> StraddledError:
    return StraddledError(f"{path} cannot be read as an image ({cause}). Save it again, or move it away.")
