"""What to write for a scene, beside its mask and quick-look picture."""

from dataclasses import dataclass
from typing import Literal

from keras_water.errors import UsageError


@dataclass(frozen=True)
class SceneProducts:
    """The optional outputs.

    Attributes:
        probability: Writes `<stem>_probability.tif`, in percent.
        polygons: Writes `<stem>_water.gpkg` in the scene's CRS, or `.geojson` in WGS 84.
        min_area_m2: Leaves smaller polygons out.
    """

    probability: bool = False
    polygons: Literal["gpkg", "geojson"] | None = None
    min_area_m2: float = 0.0

    def __post_init__(self) -> None:
        if self.polygons not in ("gpkg", "geojson", None):
            raise UsageError(f"polygons '{self.polygons}': choose gpkg or geojson")

    @property
    def endings(self) -> list[str]:
        """What follows the stem in each output's name: the mask's first, the polygons' last."""
        endings = ["_mask.tif", "_quicklook.jpg", *["_probability.tif"] * self.probability]
        return [*endings, f"_water.{self.polygons}"] if self.polygons else endings
