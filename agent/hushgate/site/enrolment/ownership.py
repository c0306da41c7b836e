"""Decides which face or finger each new sample is of, and refuses those that are not theirs."""

from collections.abc import Sequence
from dataclasses import replace

from hushgate.credentials.claims import Claim
from hushgate.encode import MODALITIES, Sample
from hushgate.encode.sampling import Presentation
from hushgate.errors import RefusedError, UnusableSampleError
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.enrolment import MAX_CREDENTIALS
from hushgate.matching.guided_capture import FinalTest
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor
from hushgate.records.people import Credential
from hushgate.records.results import Notice, Skipped
from hushgate.site.enrolment.request import Labels
from hushgate.store import Store

Labelled = dict[str | None, list[Sample]]

STRAY = "This print is partial, and matches none of the others."
MOST_NAMED = 3


def sort_samples(matcher: Matcher, shown: Presentation, labels: Labels) -> Labelled:
    """Give each label its finger's samples, in order. Those left out move to `shown.skipped`."""
    found = matcher.encoder.separate(shown.samples, len(labels))
    if len(found) > len(labels):
        firsts = _listed([samples[0] for samples in found], shown)
        raise UnusableSampleError(
            "several_fingers",
            f"These prints are of {len(found)} different fingers: see {firsts}.",
            "Leave out any that are not theirs. If all are, name each finger, in that order.",
        )
    if len(found) < len(labels):
        raise UnusableSampleError(
            "fewer_fingers",
            f"{len(labels)} fingers were named, but these prints can be sorted into {len(found)}.",
            "Enrol one finger at a time.",
        )
    kept = [one for samples in found for one in samples]
    strays = (one for one in shown.samples if one not in kept)
    shown.skipped += [Skipped(_source(one, shown), "stray_print", STRAY) for one in strays]
    shown.samples = kept
    return dict(zip(labels, found, strict=True))


class Joining:
    """Checks the samples that go beside someone's present credentials."""

    def __init__(self, store: Store, claim: Claim) -> None:
        self._store, self._claim, self._name = store, claim, claim.person.name
        self._held = store.credentials_of(claim.person)
        self.warnings: list[Notice] = []

    def sort(self, matcher: Matcher, shown: Presentation, labels: Labels) -> Labelled:
        """Like `sort_samples`. Prints with no label join the finger that they match, or are new."""
        if labels == (None,) and MODALITIES[matcher.modality].labels:
            (samples,) = sort_samples(matcher, shown, labels).values()
            labelled = {self._label_for(matcher, samples): samples}
        elif len(labels) == 1 and self._of(matcher, labels[0]):
            labelled = {labels[0]: shown.samples}
        else:
            labelled = sort_samples(matcher, shown, labels)
        for label, samples in labelled.items():
            if self._of(matcher, label):
                self.require_theirs(matcher, label, samples, shown)
        return labelled

    def require_theirs(
        self, matcher: Matcher, label: str | None, samples: list[Sample], shown: Presentation
    ) -> None:
        """Each must match that face or finger, or else the new samples that do."""
        count = len(self._of(matcher, label))
        if count + len(matcher.encoder.group(samples)) > MAX_CREDENTIALS:
            problem = f"{self._name} has {count} sets of samples already."
            raise RefusedError("too_many_samples", problem, "Enrol them again from the best.")
        theirs = [one for one in samples if self._matches(matcher, label, one)]
        unmatched = [one for one in samples if one not in theirs]
        if theirs and unmatched:
            test = FinalTest(matcher, theirs)
            unmatched = [one for one in unmatched if not test.recognises(one)]
        if not unmatched:
            return
        what = f"{self._name}'s {label or matcher.modality}"
        if theirs:
            problem = f"Not all of these samples match {what}: see {_listed(unmatched, shown)}."
            hint = "Nothing was saved. Leave out those that do not match."
        elif others := self._matching(matcher, samples, but=[label]):
            problem = f"These samples match {self._name}'s {others[0] or matcher.modality}, "
            problem += f"and not their {label or matcher.modality}."
            hint = "Name the right finger."
        else:
            # Only a match shows that the secret is the present one, and not a lost or mistyped one.
            secret = f" and that {self._claim.factor}" if self._claim.value else ""
            problem = f"These samples{secret} do not match {what}."
            hint = "Nothing was saved. If they are truly theirs, enrol them again."
        raise RefusedError("not_recognised", problem, hint)

    def require_unchanged(self) -> None:
        """Call it in the transaction that saves the samples."""
        if self._store.credentials_of(self._claim.person) != self._held:
            problem = f"Someone else has enrolled {self._name} meanwhile."
            raise RefusedError("changed_meanwhile", problem, "Try again.")

    def _label_for(self, matcher: Matcher, samples: list[Sample]) -> str | None:
        if not (taken := self._labels(matcher)):
            return None
        if matching := self._matching(matcher, samples):
            return matching[0]
        for label in MODALITIES[matcher.modality].further_labels:
            if label not in taken:
                words = f"These prints match none of {self._name}'s fingers, so they are on the "
                words += f"record as a further one, {label}. Remove it if it is not theirs."
                self.warnings.append(Notice("further_finger", words))
                return label
        problem = f"{self._name} has {len(taken)} fingers already."
        raise RefusedError("too_many_samples", problem, "Remove one first.")

    def _labels(self, matcher: Matcher) -> list[str | None]:
        held = (one for one in self._held.values() if one.modality == matcher.modality)
        return list(dict.fromkeys(one.finger for one in held))

    def _matching(
        self, matcher: Matcher, samples: list[Sample], but: Sequence[str | None] = ()
    ) -> list[str | None]:
        labels = (label for label in self._labels(matcher) if label not in but)
        return [one for one in labels if any(self._matches(matcher, one, each) for each in samples)]

    def _of(self, matcher: Matcher, label: str | None) -> dict[int, Credential]:
        slot = matcher.modality, label
        return {id_: one for id_, one in self._held.items() if (one.modality, one.finger) == slot}

    def _matches(self, matcher: Matcher, label: str | None, sample: Sample) -> bool:
        held, claim = self._of(matcher, label), self._claim
        modes = {one.protection for one in held.values()}
        if not any(claim.opens(mode) and mode.factor for mode in modes):
            # The secret salts none of these. A card or a choosing face is no secret, and can be
            # supplied here. With a PIN or another badge, nothing matches.
            public = (mode.factor for mode in modes if mode.factor in (Factor.CARD, Factor.FACE))
            claim = Claim(claim.person, next(public, None))
        claim = replace(claim, among=frozenset(held))
        return any(
            one.confirms(claim, codes)
            if any(map(claim.opens, modes))
            else one.best_candidates(codes, claim)
            for one, codes in EncoderVersions(matcher).codes([sample]).items()
        )


def _source(sample: Sample, shown: Presentation) -> str:
    return sample.source or f"sample {shown.samples.index(sample) + 1}"


def _listed(samples: list[Sample], shown: Presentation) -> str:
    names = list(dict.fromkeys(_source(one, shown) for one in samples))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
