"""The command `models`."""

from pathlib import Path

import click

from hushgate.cli.options import json_option, open_site
from hushgate.cli.output import say, say_json
from hushgate.encode import MODALITIES
from hushgate.encode.bundle import Manifest, check_bundle
from hushgate.encode.face.liveness import liveness_hashes


@click.command()
@click.argument("bundle", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--signer", metavar="HEX", help="Fail unless this key signed the bundle.")
@json_option
def models(bundle: Path | None, signer: str | None, as_json: bool) -> None:
    """Show and check a BUNDLE, or with none the site's own models. Exit 4 if a byte changed."""
    if bundle is not None:
        manifest = check_bundle(bundle, signer and signer.strip().lower())
        return say_json(manifest) if as_json else _show(manifest)
    site = open_site()
    encoders = site.models()
    liveness = site.settings.liveness_folder(site.folder)
    hashes = liveness_hashes(liveness) if liveness else {}
    for pinned in encoders:
        folder = pinned.model_folder(site.folder)
        signed_by = site.settings.signer if pinned.signed else None
        if as_json:
            fields = {"modality": pinned.modality, "hash": pinned.hash, "preset": pinned.preset}
            line: dict[str, object] = {**fields, "folder": str(folder), "signer": signed_by}
            if MODALITIES[pinned.modality].has_liveness:
                line["liveness"] = liveness and {"folder": str(liveness), "sha256": hashes}
            say_json(line)
        else:
            origin = f"signed by {signed_by}" if signed_by else "not a signed bundle"
            say(f"{pinned.modality} ({pinned.preset}): {pinned.hash[:16]} in {folder}, {origin}")
    if not as_json:
        origin = "pinned" if site.settings.gate.liveness is None else "from gate.liveness, unpinned"
        for name, digest in hashes.items():
            say(f"liveness ({name}): {digest[:16]} in {liveness}, {origin}")
    return None


def _show(manifest: Manifest) -> None:
    say(f"An intact {manifest.kind} bundle, signed by {manifest.signer}.")
    say("Compare that key with the one that hushgate-export printed: anyone can sign a bundle.")
    for section in ("preprocessing", "training", "data", "thresholds", "metrics", "files"):
        if entries := getattr(manifest, section):
            say(f"{section}:")
            for name, value in entries.items():
                say(f"  {name}: {value}")
