"""What a front end can offer when it enrols someone."""

from dataclasses import dataclass
from pathlib import Path

from hushgate.capture.live import is_live, live_label, live_sensor
from hushgate.capture.live.discovery import find_devices
from hushgate.capture.sensors import Sensor
from hushgate.config.consent import ConsentSettings
from hushgate.device.context import DeviceContext
from hushgate.encode import MODALITIES
from hushgate.policy.rules import EVERYONE
from hushgate.records.modes import plain_mode


@dataclass(frozen=True)
class ModalityChoice:
    name: str
    is_camera: bool
    # The mode that needs no PIN or badge.
    plain_mode: str
    prompts: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class SensorChoice:
    id: str
    label: str
    is_camera: bool


@dataclass(frozen=True)
class EnrolmentChoices:
    consent: ConsentSettings
    groups: list[str]
    modalities: list[ModalityChoice]
    sensors: list[SensorChoice]


def enrolment_choices(device: DeviceContext) -> EnrolmentChoices:
    modalities = [
        ModalityChoice(
            name,
            MODALITIES[name].sensor is Sensor.CAMERA,
            plain_mode(can_search=matcher.scheme.most_indexed > 0).name,
            MODALITIES[name].prompts,
            MODALITIES[name].labels,
        )
        for name, matcher in device.config.matchers().items()
    ]
    sensors = [
        SensorChoice(id_, live_label(source), live_sensor(source) is Sensor.CAMERA)
        for id_, source in own_sensors(device).items()
    ]
    groups = sorted(set(device.config.rules().groups) - {EVERYONE})
    return EnrolmentChoices(device.config.settings.consent, groups, modalities, sensors)


def own_sensors(device: DeviceContext) -> dict[str, str]:
    """Return the sources that site.toml names or that are plugged in, by IDs with no password."""
    named = [one for one in device.config.settings.gate.sources if is_live(one)]
    labels = {live_label(one).partition("#")[0] for one in named}
    found = [
        one.source for one in find_devices(Path("/")) if one.modality and one.source not in labels
    ]
    return {f"{place} {live_label(one)}": one for place, one in enumerate(named + found, 1)}
