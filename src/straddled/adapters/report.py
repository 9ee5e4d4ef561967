"""What `initialize` did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, repr=False)
class Report:
    """What `initialize` did to a model. Print it to read it all.

    Attributes:
        set: What each weight got, by the weight's name.
        left: Why each other weight was left as it was.
        loss_before: The mean squared error of the model as it came, on examples that the start did not fit. None
            for an initializer that does not check itself.
        loss_after: The same, for the model as it now is.
        latent_size: The fewest numbers through which the model passes an example.
        notes: Anything else that you should know.
    """

    set: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    loss_before: float | None = None
    loss_after: float | None = None
    latent_size: int | None = None
    notes: tuple[str, ...] = ()
    measure_pca: Callable[[], float] | None = field(default=None, compare=False)

    @property
    def changed(self) -> bool:
        """False if nothing beat the weights that the model came with, which it then keeps."""
        return bool(self.set)

    @cached_property
    def pca_loss(self) -> float | None:
        """The error of plain PCA with `latent_size` components, on the same examples. It is worked out when asked."""
        return self.measure_pca() if self.measure_pca else None

    def __str__(self) -> str:
        width = max(map(len, [*self.set, *self.left]), default=0)
        lines = [f"set   {name:{width}}  {note}" for name, note in self.set.items()]
        lines += [f"left  {name:{width}}  {note}" for name, note in self.left.items()]
        if self.loss_before is not None:
            lines.append(
                f"Mean squared error on held-out examples: {self.loss_before:.4g} before, {self.loss_after:.4g} after; "
                f"PCA with {self.latent_size:,} components has {self.pca_loss:.4g}."
            )
        return "\n".join([*lines, *self.notes])

    __repr__ = __str__
