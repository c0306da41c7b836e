"""Says which scheme a bundle runs under, and why a site should not trust it unasked."""

from hushgate.encode import MODALITIES
from hushgate.encode.bundle import Manifest
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.thresholds import Thresholds, scheme_name
from hushgate.rcph import SCHEMES, Scheme

UNCALIBRATED = "It is uncalibrated: how many strangers it lets in has not been measured."
DOUBTFUL_VERDICTS = {
    "worse": "It did worse than the default head on held-out people.",
    "too few to tell": "Too few people were held out to compare it with the default head.",
}


def bundle_scheme(manifest: Manifest, preset: str) -> Scheme:
    """Keep a bundle to the newest version that it was measured under, if it has any."""
    kind, newest = manifest.kind, newest_scheme(manifest.kind, preset)
    versions = (SCHEMES[kind, preset, one] for one in range(newest.version, 0, -1))
    return next((one for one in versions if scheme_name(kind, one) in manifest.calibration), newest)


def doubts(manifest: Manifest, preset: str = "everyday", encoder_hash: str = "") -> list[str]:
    """Return a sentence for each reason. A table model recognises nobody, so it has none."""
    if manifest.kind not in MODALITIES:
        return []
    scheme = bundle_scheme(manifest, preset)
    own = manifest.calibration.get(scheme_name(manifest.kind, scheme))
    is_calibrated = Thresholds(manifest.kind, scheme, encoder_hash, own).is_calibrated
    found = "" if is_calibrated else UNCALIBRATED, DOUBTFUL_VERDICTS.get(manifest.verdict or "")
    return [one for one in found if one]


def standing(manifest: Manifest) -> list[str]:
    """Return the verdict and the doubts, for whoever exports or inspects the bundle."""
    lines = [f"Against the default head: {manifest.verdict}."] if manifest.verdict else []
    if found := doubts(manifest):
        lines += ["The bundle is unproven, so a site installs it only when asked to.", *found]
    return lines
