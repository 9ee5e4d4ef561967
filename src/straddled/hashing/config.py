"""What determines a hasher, with the documents."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..core.options import Option, option, validate

FEWEST_BITS, MOST_BITS = 8, 128
LENGTHS = Option("bits", tuple[int, ...], (64,), at_least=FEWEST_BITS, at_most=MOST_BITS)


@dataclass(frozen=True)
class HashingConfig:
    bits: int = option(64, "The length of a code, from 8 to 128. Default: 64.", at_least=FEWEST_BITS, at_most=MOST_BITS)
    method: Literal["default", "lsa_itq", "rbm"] = option(
        "default", "default learns from nearest neighbours; rbm is Salakhutdinov and Hinton's deep autoencoder."
    )
    words: int | None = option(None, "The most words in the vocabulary.", at_least=2, at_most=200_000, none="auto")
    epochs: int = option(10, "For rbm: of each machine, and of fine-tuning. Default: 10.", at_least=1, at_most=10_000)
    seed: int = option(0, "Decides every random choice.", at_least=0)

    def __post_init__(self) -> None:
        validate(self)


def configs_to_evaluate(config: HashingConfig, bits: Any) -> list[HashingConfig]:
    """At each length of code, once: the default method, the config's own, and LSA."""
    if not isinstance(bits, str):
        bits = tuple(bits) if isinstance(bits, Iterable) else (bits,)
    methods: list[Any] = ["default", config.method, "lsa_itq"]
    configs = [replace(config, bits=length, method=method) for length in LENGTHS.parse(bits) for method in methods]
    return list(dict.fromkeys(configs))
