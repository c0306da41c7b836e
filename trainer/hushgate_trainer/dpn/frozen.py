"""Builds data sets of features from a frozen model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hushgate.capture import Frame
from hushgate.encode import Sample
from hushgate.encode.bundle import check_bundle, is_bundle
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.image import ImageEncoder
from hushgate_trainer.aliases import Array
from hushgate_trainer.dpn.dataset import Classes, Dataset, Prepare
from hushgate_trainer.dpn.networks import Dpn


def modality_of(folder: Path) -> str:
    return "image" if is_bundle(folder) and check_bundle(folder).kind == "image" else "face"


def read_through(folder: Path, read: Callable[[Prepare], Dataset]) -> Dataset:
    """Read a data set as features, using the image bundle or face models in `folder`."""
    is_image = modality_of(folder) == "image"
    encoder = ImageEncoder(folder) if is_image else FaceEncoder(folder)
    dataset = read(lambda pixels: encoder.encode(Frame(pixels), enrolling=False).features[0])
    dataset = replace(dataset, encoder_hash=encoder.hash)
    if not is_image:
        return dataset
    planes = _slope(lambda mean: encoder.enrolment_code([Sample(mean)]), dataset.train.items)
    return replace(dataset, planes=planes)


def freeze(model: Dpn, dataset: Dataset) -> Dataset:
    def features(classes: Classes) -> Classes:
        batches = torch.split(torch.from_numpy(classes.items), 256)
        return replace(classes, items=torch.cat(list(map(model.features, batches))).numpy())

    with torch.no_grad():
        train, val, test = map(features, (dataset.train, dataset.val, dataset.test))
        planes = _slope(partial(_logits, model), train.items)
    return replace(dataset, train=train, val=val, test=test, planes=planes)


def _logits(model: Dpn, mean: Array) -> Array:
    return model(torch.from_numpy(mean)).numpy()


def _slope(head: Callable[[Array], Array], features: Array) -> Array:
    """Recover a head's (features, 1024) matrix from its outputs around the mean feature."""
    mean = features.mean(axis=0, keepdims=True)
    steps = np.eye(mean.shape[1], dtype=np.float32)
    return np.vstack([head(mean + step) for step in steps]) - head(mean)
