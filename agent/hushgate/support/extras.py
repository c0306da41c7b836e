"""Optional libraries, and the extra that installs each."""

from hushgate.errors import SiteError

EXTRAS = {
    "torch": "train",
    "onnx": "train",
    "opacus": "train",
    "matplotlib": "plot",
    "gpiozero": "gpio",
    "paho": "mqtt",
    "osdp": "osdp",
    "serial": "serial",
}


def missing_extra(module: str) -> SiteError:
    return SiteError(
        "missing_library",
        f"This needs the {module} library.",
        f"Install it with `pip install 'hushgate[{EXTRAS[module]}]'`.",
    )
