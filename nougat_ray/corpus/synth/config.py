"""The settings of synthetic samples. docs/corpus-synth.md explains them."""

from dataclasses import dataclass, field

from nougat_ray.errors import UsageError

# The package that gives the math its shapes, and the family of the text.
FONTS = {
    "computer-modern": ("amssymb", "cmr"),
    "century": ("amssymb", "pnc"),
    "charter": ("amssymb", "bch"),
    "times": ("txfonts", "ptm"),
    "helvetica": ("txfonts", "phv"),
    "utopia": ("txfonts", "put"),
    "palatino": ("pxfonts", "ppl"),
    "bookman": ("pxfonts", "pbk"),
}
SIZES = range(8, 15)


@dataclass
class Weights:
    """How often each kind of item is drawn."""

    sentence: float = 10.0
    formula: float = 4.0
    table: float = 1.0
    list: float = 1.0
    algorithm: float = 0.7
    heading: float = 1.0


@dataclass
class SynthConfig:
    pages: float = 0.2  # The share of samples that are full pages. The rest are crops.
    two_columns: float = 0.5  # The share of pages.
    numbered: float = 0.5  # The share of samples whose formulas are numbered.
    invented: float = 0.0  # The least share of items that are random, not from the stock.
    shortest: int = 100  # A crop's budget of characters is drawn between these.
    longest: int = 1400
    dpi: int = 150
    fonts: list[str] = field(default_factory=lambda: list(FONTS))
    sizes: list[int] = field(default_factory=lambda: [9, 10, 11, 12])  # In points.
    weights: Weights = field(default_factory=Weights)

    def __post_init__(self) -> None:
        for name in "pages", "two_columns", "numbered", "invented":
            _require(0 <= getattr(self, name) <= 1, name, "be from 0 to 1")
        _require(8 <= self.longest <= 10_000, "longest", "be from 8 to 10000")
        _require(0 < self.shortest <= self.longest, "shortest", "be from 1 to synth.longest")
        _require(36 <= self.dpi <= 600, "dpi", "be from 36 to 600")
        known = bool(self.fonts) and set(self.fonts) <= set(FONTS)
        _require(known, "fonts", f"list some of {', '.join(FONTS)}")
        known = bool(self.sizes) and set(self.sizes) <= set(SIZES)
        _require(known, "sizes", f"list points from {SIZES[0]} to {SIZES[-1]}")
        weights = vars(self.weights).values()
        usable = any(weights) and all(0 <= weight < float("inf") for weight in weights)
        _require(usable, "weights", "be 0 or more, and not all 0")


def _require(condition: bool, name: str, demand: str) -> None:
    if not condition:
        raise UsageError(f"synth.{name} must {demand}.")
