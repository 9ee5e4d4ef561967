"""What determines a hasher, with the documents."""

from dataclasses import dataclass
from typing import Literal

from ..core.options import option, validate


@dataclass(frozen=True)
class HashingConfig:
    bits: int = option(64, "The length of a code, from 8 to 128. Default: 64.", at_least=8, at_most=128)
    method: Literal["default", "lsa_itq", "rbm"] = option(
        "default", "default learns from nearest neighbours; rbm is Salakhutdinov and Hinton's deep autoencoder."
    )
    words: int | None = option(None, "The most words in the vocabulary.", at_least=2, at_most=200_000, none="auto")
    epochs: int = option(50, "For rbm: of each machine, and of fine-tuning. Default: 50.", at_least=1, at_most=10_000)
    seed: int = option(0, "Decides every random choice.", at_least=0)

    def __post_init__(self) -> None:
        validate(self)
