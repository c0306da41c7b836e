"""A modality's present encoder, and the earlier ones under which people are still enrolled."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from hushgate.capture import Frame
from hushgate.config.site import EncoderSettings, Settings
from hushgate.encode import Encoder, Sample
from hushgate.errors import SiteError, UnusableSampleError, UsageError
from hushgate.matching.matcher import Matcher
from hushgate.rcph import SCHEMES, Scheme
from hushgate.store import Store
from hushgate.support.arrays import Floats


def build_matchers(folder: Path, store: Store, settings: Settings) -> dict[str, Matcher]:
    """Return each modality's matcher, which is that of its last entry in site.toml."""
    matchers: dict[str, Matcher] = {}
    for pinned in settings.encoders:
        before = matchers.get(pinned.modality)
        earlier = (before, *before.earlier) if before else ()
        matchers[pinned.modality] = Matcher(pinned, folder, store, settings, earlier)
    # An edited entry would turn everyone into "no match".
    if unknown := unpinned(store, settings.encoders):
        raise SiteError(
            "model_changed",
            f"People are enrolled under hash/preset/scheme_version/key {unknown[0]}, which "
            "site.toml does not list.",
            "Put back this site's own site.toml.",
        )
    return matchers


def newest_scheme(modality: str, preset: str) -> Scheme:
    """Return the version that a new site takes."""
    offered = {key[1]: SCHEMES[key] for key in sorted(SCHEMES) if key[0] == modality}
    if preset not in offered:
        raise UsageError(
            "bad_preset",
            f"There is no preset {preset!r} for {modality}.",
            f"Use {' or '.join(offered)}.",
        )
    return offered[preset]


def is_in_use(store: Store, pinned: EncoderSettings) -> bool:
    return not store.families_in_use().isdisjoint(pinned.families(store.hashing_keys()))


def unpinned(store: Store, entries: Sequence[EncoderSettings]) -> list[str]:
    keys = store.hashing_keys()
    return sorted(
        store.families_in_use().difference(*(pinned.families(keys) for pinned in entries))
    )


class EncoderVersions:
    def __init__(self, matcher: Matcher) -> None:
        self._present = matcher
        self._earlier = [one for one in matcher.earlier if one.is_in_use()]
        self.matchers = [matcher, *self._earlier]

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        sample = self._present.encoder.encode(frame, enrolling=enrolling)
        return self.with_earlier(sample, lambda encoder: encoder.encode(frame, enrolling=False))

    def with_earlier(self, sample: Sample, encode: Callable[[Encoder], Sample]) -> Sample:
        earlier: dict[str, Sample] = {}
        for matcher in self._earlier:
            if matcher.settings.hash not in (self._present.settings.hash, *earlier):
                with suppress(UnusableSampleError):
                    earlier[matcher.settings.hash] = encode(matcher.encoder)
        return Sample(sample.features, earlier) if earlier else sample

    def codes(self, samples: Sequence[Sample]) -> dict[Matcher, list[Floats]]:
        """Return the codes to search with, for each encoder that could use the samples."""
        codes = {self._present: self._present.encoder.probe_codes(samples)}
        for matcher in self._earlier:
            wanted = matcher.settings.hash
            if wanted == self._present.settings.hash:
                codes[matcher] = codes[self._present]
            elif theirs := [one.earlier[wanted] for one in samples if wanted in one.earlier]:
                with suppress(UnusableSampleError):
                    codes[matcher] = matcher.encoder.probe_codes(theirs)
        return codes
