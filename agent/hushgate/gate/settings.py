"""`[gate]` in site.toml."""

from typing import Annotated

from msgspec import Meta

from hushgate.tomlfile import Table

Share = Annotated[float, Meta(ge=0, le=1)]


class GateSettings(Table, frozen=True):
    sources: tuple[str, ...] = ()
    liveness: str | None = None
    least_live: Annotated[float, Meta(ge=0.5, le=1)] = 0.8
    # Left, top, right, bottom, as shares of the frame.
    zone: tuple[Share, Share, Share, Share] = (0.15, 0, 0.85, 1)
    # As a share of the frame's shorter side.
    least_face: Annotated[float, Meta(ge=0.02, le=0.9)] = 0.15
    failures_per_minute: Annotated[int, Meta(ge=10, le=6000)] = 30
    # A paired gate admits nobody once its last update is older than this.
    most_offline_hours: Annotated[float, Meta(gt=0, le=87600)] | None = None

    def __post_init__(self) -> None:
        left, top, right, bottom = self.zone
        if left >= right or top >= bottom:
            raise ValueError("zone is [left, top, right, bottom]")
