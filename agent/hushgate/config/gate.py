"""`[gate]` in site.toml."""

from typing import Annotated

from msgspec import Meta, field

from hushgate.support.toml_tables import Table

Share = Annotated[float, Meta(ge=0, le=1)]
MAX_OFFLINE_HOURS = 87600
DEFAULT_OFFLINE_HOURS = 30 * 24


class ScreenSettings(Table, frozen=True):
    """`[gate.screen]`. Having the table turns the screen on."""

    enabled: bool = True
    port: Annotated[int, Meta(ge=1, le=65535)] = 8471
    show_names: bool = False
    # Every program on the machine can watch it.
    preview: bool = False
    sound: bool = True


class GateSettings(Table, frozen=True):
    sources: tuple[str, ...] = ()
    liveness: str | None = None
    min_liveness: Annotated[float, Meta(ge=0.5, le=1)] = field(default=0.6, name="least_live")
    # Left, top, right, bottom, as shares of the frame.
    zone: tuple[Share, Share, Share, Share] = (0.15, 0, 0.85, 1)
    # As a share of the frame's shorter side.
    min_face_size: Annotated[float, Meta(ge=0.02, le=0.9)] = field(default=0.15, name="least_face")
    failures_per_minute: Annotated[int, Meta(ge=10, le=6000)] = 30
    # A paired gate admits nobody once its last update is older than this. 0 means no limit.
    max_offline_hours: Annotated[float, Meta(ge=0, le=MAX_OFFLINE_HOURS)] = field(
        default=DEFAULT_OFFLINE_HOURS, name="most_offline_hours"
    )
    screen: ScreenSettings | None = None
    # How long an admission by badge and sample lets the sample pass alone.
    hands_free_hours: Annotated[float, Meta(ge=0, le=24)] = 0

    def __post_init__(self) -> None:
        left, top, right, bottom = self.zone
        if left >= right or top >= bottom:
            raise ValueError("zone is [left, top, right, bottom]")
