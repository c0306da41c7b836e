"""Synthetic people, to fill a site around the real ones."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.faces import Cosine, Protocol, lfw, plain_embedding, unit
from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate.encode import Sample
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.records.people import Consent
from hushgate.support.arrays import Floats
from hushgate.support.clock import SYSTEM_CLOCK

BATCH = 1000
REAL = 1108
SIZES = (REAL, 10_000, 100_000)


@dataclass(frozen=True)
class Population:
    """LFW's 108 people with three photos each, half of its strangers, and synthetic people.

    The protocol's strangers are the other half.
    """

    models: Path
    protocol: Protocol
    templates: Floats  # of the 108
    others: Floats

    @classmethod
    def of(cls, models: Path, size: int) -> "Population":
        whole, embed = lfw(), partial(plain_embedding, FaceEncoder(models))
        repeats = np.array([list(map(embed, own)) for own in whole.enrol.values()])
        singles = np.array(list(map(embed, whole.strangers[::2])))
        others = np.vstack([singles, draw(singles, repeats, max(size - REAL, BATCH))])
        protocol = replace(whole, strangers=whole.strangers[1::2])
        return cls(models, protocol, unit(repeats.sum(axis=1)), others)

    def cosine(self, size: int) -> Cosine:
        others = self.others[: size - len(self.templates)]
        names = [*self.protocol.enrol, *map(synthetic_name, range(len(others)))]
        return Cosine(FaceEncoder(self.models), names, np.vstack([self.templates, others]))

    def site(self, parent: Path, size: int, version: int) -> Site:
        """Fill a site in `parent`, unless an earlier run has left it there."""
        folder = parent / f"{size}-{version}"
        if not (folder / "filled").exists():
            shutil.rmtree(folder, ignore_errors=True)
            Site.init(folder, modality="face", walk_up=True, models=self.models).close()
            with editing_settings(folder) as document:
                document["encoders"][0]["scheme_version"] = version
            with Site(folder) as site:
                fill(site, self.others[: size - len(self.templates)])
                # These come last, since ties in the shortlist go to whoever enrolled first.
                for name, photos in self.protocol.enrol.items():
                    site.enroll(name, photos, allow_similar=True)
            (folder / "filled").touch()
        return Site(folder)


def synthetic_name(number: int) -> str:
    return f"Synthetic {number:06}"


def draw(singles: Floats, repeats: Floats, count: int) -> Floats:
    """Templates from a Gaussian fitted to `singles`, one embedding each of many people.

    `repeats` (people, photos, values) shows how much of that spread pooling photos takes away.
    """
    people, photos, _ = repeats.shape
    noise = np.vstack(list(repeats - repeats.mean(axis=1, keepdims=True)))
    within = noise.T @ noise / (people * (photos - 1))
    variances, axes = np.linalg.eigh(np.cov(singles.T) - within * (1 - 1 / photos))
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    normal = np.random.default_rng(0).standard_normal((count, len(root)))
    return unit(singles.mean(axis=0) + normal @ root)


def print_likeness(strangers: Floats, real: Floats, synthetic: Floats) -> None:
    """Synthetic people stand in for real ones only as far as these rows agree."""
    rows = []
    for kind, templates in (("real", real), ("synthetic", synthetic)):
        cosines = strangers @ templates.T
        figures = [cosines.mean(), cosines.std(), *np.quantile(cosines, [0.99, 0.999, 0.9999])]
        rows.append([f"{len(templates):,} {kind} people", *(f"{one:.3f}" for one in figures)])
    print_table(["Strangers' cosines to", "Mean", "Deviation", "99%", "99.9%", "99.99%"], rows)


def fill(site: Site, templates: Floats) -> None:
    """Through the site's own hasher and store, with the index built once at the end."""
    matcher, consent = (
        site.matcher(),
        Consent(SYSTEM_CLOCK.whole_seconds(), purpose="synthetic, for a benchmark"),
    )
    with site.store.many_changes():
        for number, row in enumerate(templates[:, None]):
            anchor = matcher.hasher.anchor(matcher.encoder.enrolment_code([Sample(row)]))
            name, drafts = synthetic_name(number), [PendingCredential(matcher, None, anchor, [])]
            commit_credentials(site.store, name, drafts, consent, replace=False, allow_similar=True)
