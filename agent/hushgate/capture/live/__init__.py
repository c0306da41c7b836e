"""Cameras and fingerprint readers. Each reconnects by itself, and none writes a file."""

from hushgate.capture.live.sources import LiveSource, is_live, live_label, live_sensor, open_live

__all__ = ["LiveSource", "is_live", "live_label", "live_sensor", "open_live"]
