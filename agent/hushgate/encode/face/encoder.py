"""A face becomes one row of logits: detect, align, check, embed, project."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hushgate.capture import Frame
from hushgate.capture.images import as_rgb
from hushgate.encode.base import LIVENESS, Encoder, Sample
from hushgate.encode.face import quality
from hushgate.encode.face.detect import CROP_SIDE, Detector, Face, align, better_correction
from hushgate.encode.face.identity import identity_fault
from hushgate.encode.face.models import read_face_models
from hushgate.encode.runtime import Head, Network, random_hyperplanes
from hushgate.errors import SiteError, UnusableSampleError
from hushgate.rcph import CODE_BITS
from hushgate.support.arrays import Floats, Pixels

# At enrolment, a second face at least this share of the largest makes the subject unclear.
LIKE_SIZE = 0.55


class FaceEncoder(Encoder):
    def __init__(self, folder: Path) -> None:
        models = read_face_models(folder)
        self.hash = models.hash
        with ThreadPoolExecutor(1) as pool:  # onnxruntime optimises a graph without the GIL.
            embedder = pool.submit(Network, models.embedder)
            self.detector = Detector(models.detector)
        self._embedder = embedder.result()
        self._head = None if models.head is None else Head(models.head)
        self._description = models.description
        self._mean = np.asarray(models.description.mean, np.float32)
        self._std = np.asarray(models.description.std, np.float32)

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        rgb = as_rgb(frame.pixels)
        at_most = 2 if enrolling else 1
        faces = self.detector.find(rgb, at_most=at_most)
        if correction := better_correction(self.detector, rgb, faces[0] if faces else None):
            # A turn is exact. A stretch is a guess, which is good enough only for a probe.
            if enrolling and not correction.quarter_turns:
                raise correction.fault()
            rgb = correction.of(rgb)
            faces = self.detector.find(rgb, at_most=at_most)
        if not faces:
            raise quality.no_face(rgb)
        if len(faces) > 1 and faces[1].size >= LIKE_SIZE * faces[0].size:
            raise UnusableSampleError(
                "several_faces",
                "The picture shows two faces of like size.",
                "Crop it to the person being enrolled.",
            )
        sample = self.encode_face(rgb, faces[0])
        if enrolling and (fault := identity_fault(rgb, faces[0], self.embed, sample.features[0])):
            raise fault
        return sample

    def encode_face(self, rgb: Pixels, face: Face) -> Sample:
        crop = align(rgb, face.landmarks)
        if self.quality_check is None:
            quality.check_face(crop, face.size)
        else:
            liveness = self.quality_check.liveness
            score = {LIVENESS: liveness.score(rgb, face)} if liveness else {}
            self.quality_check.decide(quality.measure(crop, face) | score)
        return Sample(self.embed(crop)[None])

    def diagnose(self, rgb: Pixels, face: Face | None) -> UnusableSampleError | None:
        """Say why a face carries no identity or, given none, why the picture's was not found.

        This is several times slower than `encode_face`.
        """
        if correction := better_correction(self.detector, rgb, face):
            return correction.fault()
        if face is None:
            return None
        try:
            sample = self.encode_face(rgb, face)
        except UnusableSampleError as error:
            # Only the words are kept: the error's traceback would keep the frame alive.
            return UnusableSampleError(error.reason, error.problem, error.hint)
        return identity_fault(rgb, face, self.embed, sample.features[0])

    def is_same_person(self, one: Sample, other: Sample) -> bool:
        return bool(np.vdot(one.features, other.features) >= self._description.same_person_cosine)

    def embed(self, crop: Pixels) -> Floats:
        """Return the unit-length embedding of an aligned RGB crop."""
        ordered = crop if self._description.channels == "RGB" else crop[..., ::-1]
        with np.errstate(all="ignore"):
            batch = ((ordered - self._mean) / self._std).transpose(2, 0, 1)[None]
            embedding = _unit(self._embedder.run(np.ascontiguousarray(batch))[0].ravel())
        if not np.isfinite(embedding).all():
            raise SiteError(
                "bad_model", "The embedder gives no usable output.", "Check mean and std."
            )
        return embedding

    def enrolment_code(self, samples: Sequence[Sample]) -> Floats:
        embeddings = np.vstack([sample.features for sample in samples])
        if not _one_person(embeddings, self._description.same_person_cosine):
            raise UnusableSampleError(
                "not_one_person",
                "The samples do not all show the same person.",
                "Remove the ones of other people, or take new ones.",
            )
        mean = embeddings.mean(axis=0, keepdims=True)
        return self._head(mean) if self._head else mean @ random_hyperplanes(mean.shape[1])

    def embedding_width(self) -> int:
        return CODE_BITS if self._head else min(len(self.embed(_ramp())), CODE_BITS)

    def check(self) -> None:
        """Run the models once, so that a wrong one fails at set-up and not at the door."""
        ramp = _ramp()
        self.detector.find(ramp)
        embedding = self.embed(ramp)
        if self._head:
            self._head(embedding[None])


def _ramp() -> Pixels:
    return np.asarray(np.indices((CROP_SIDE, CROP_SIDE, 3)).sum(axis=0), np.uint8)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


def _one_person(embeddings: Floats, min_cosine: float) -> bool:
    """Return True if the closest groups can be merged until one is left.

    Comparing each sample with the mean of the others would miss an even mix of two people.
    """
    groups = embeddings.copy()
    while len(groups) > 1:
        directions = _unit(groups)
        cosines = directions @ directions.T
        np.fill_diagonal(cosines, -1)
        keep, drop = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[keep, drop] < min_cosine:
            return False
        groups[keep] += groups[drop]
        groups = np.delete(groups, drop, axis=0)
    return True
