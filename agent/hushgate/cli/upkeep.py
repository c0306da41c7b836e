"""The commands `init`, `doctor`, `calibrate`, `models`, `audit` and `capture-check`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from msgspec import UNSET

from hushgate.cli.hints import ADD_LIVENESS, MIGRATE, REPAIR, USE_BADGES, WALK_UP_COST
from hushgate.cli.options import (
    FOLDER,
    MODALITY,
    OUT_FILE,
    json_option,
    modality_option,
    open_site,
    site_passphrase,
)
from hushgate.cli.output import (
    counted,
    progress_bar,
    say,
    say_json,
    say_recovery_code,
    warn,
    warn_skipped,
)
from hushgate.config.site import Settings
from hushgate.diagnostics.audit.linking import Linkage
from hushgate.diagnostics.audit.page import key_verdict, page, store_verdict
from hushgate.diagnostics.audit.study import DEFAULT_EFFORT, DEFAULT_PEOPLE
from hushgate.diagnostics.doctor import Check, Expectation, Report
from hushgate.encode import MODALITIES
from hushgate.encode.bundle import Manifest, check_bundle
from hushgate.encode.face.liveness import liveness_hashes
from hushgate.errors import SiteError
from hushgate.matching.bundle_doubts import standing
from hushgate.matching.capture_check import TARGET
from hushgate.policy.populations import MIN_PEOPLE_PER_CLUSTER
from hushgate.rcph import SCHEMES
from hushgate.records.modes import MODES, Factor
from hushgate.site import Site
from hushgate.support.extras import missing_extra
from hushgate.support.files import write_private

RAREST_RATE_SHOWN = 1e-9

EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.option("--modality", type=MODALITY, help="Required, unless --liveness is given.")
@click.option(
    "--models", type=FOLDER, metavar="DIR", help="Use this model folder, and download nothing."
)
@click.option(
    "--liveness",
    type=FOLDER,
    metavar="DIR",
    help="Use these liveness models for faces: Minivision's .pth files, or ONNX.",
)
@click.option(
    "--preset",
    type=click.Choice(sorted({scheme.preset for scheme in SCHEMES.values()})),
    help="How codes are hashed. Default: everyday.",
)
@click.option(
    "--migrate", is_flag=True, help="Change models, preset or scheme; the old stay in use."
)
@click.option("--default-models", is_flag=True, help="Go back to Hushgate's own models.")
@click.option(
    "--allow-unproven", is_flag=True, help="Install a bundle that is uncalibrated, or did worse."
)
@click.option("--walk-up", is_flag=True, help="Allow enrolling with no badge. It is less private.")
@click.pass_obj
def init(folder: Path | None, /, modality: str | None, **options: Any) -> None:
    """Make a site, or add a modality to one."""
    if modality is None and options["liveness"] is None:
        context = click.get_current_context()
        option = next(one for one in context.command.params if one.name == "modality")
        raise click.MissingParameter(ctx=context, param=option)
    modality = modality or "face"
    site = Site.init(
        folder,
        modality=modality,
        announce=warn,
        passphrase=site_passphrase,
        show_code=say_recovery_code,
        **options,
    )
    with site:
        matcher = site.matcher(modality)
        say(f"The site in {site.folder} is ready for {modality} ({matcher.scheme.preset}).")
        if site.recovery_code:
            say(f"The site key: {site.key_custody().protection}")
        if options["walk_up"]:
            say(WALK_UP_COST)
        elif not site.settings.walk_up:
            say("It is pan-private: each person gets a badge, and shows it with their sample.")
        if any(one.is_in_use() for one in matcher.earlier):
            say("Earlier credentials still work. `hushgate doctor` lists who has to enrol again.")
        present, named = matcher.settings.model_folder(site.folder), options["models"]
        if named and named.resolve() != present.resolve():
            say(f"New enrolments still use {present}. To go back to {named}, add --migrate.")
        if matcher.settings.signed:
            say(f"It trusts only bundles signed by {site.settings.signer}.")
        if own_rate := matcher.settings.stranger_rate:
            say(f"Up to {own_rate:.2%} of strangers may be let in: see stranger_rate in site.toml.")
        if not matcher.thresholds.is_calibrated:
            say("These models are uncalibrated: `hushgate calibrate DIR --apply` measures them.")
        if MODALITIES[modality].has_liveness:
            say(_liveness_note(site.settings, site.folder))


def _liveness_note(settings: Settings, site: Path) -> str:
    folder = settings.liveness_folder(site)
    if folder is None:
        result = "a photo can open the door" if settings.allow_photos else "faces will open no door"
        return f"This site has no liveness models, so {result}. {ADD_LIVENESS}"
    if settings.liveness and settings.gate.liveness is not None:
        return f"Liveness here uses {folder}: gate.liveness comes before the pinned models."
    return f"Liveness uses the models in {folder}."


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild the search index first.")
@json_option
def doctor(repair: bool, as_json: bool) -> None:
    """Check models, key and store, and show the expected error rates."""
    try:
        report = open_site().doctor(repair=repair)
    except SiteError as error:
        report = Report((Check("site", False, str(error)),), ())
    if as_json:
        say_json({"ok": bool(report), **vars(report)})
    else:
        for check in report.checks:
            verdict = "FAIL" if not check.ok else "warn" if check.warning else "ok  "
            say(f"{verdict} {check.subject}: {check.detail}")
            modality, _, part = check.subject.partition(" ")
            if check.warning and part in MIGRATE:
                say(f"     {MIGRATE[part].format(modality)}")
        if any(check.subject == "store" and not check.ok for check in report.checks):
            say(REPAIR)
        for expectation in report.expectations:
            _explain(expectation)
        if report.remaining:
            say(f"To enrol again with --replace: {counted(len(report.remaining), 'credential')}.")
        for one in report.remaining:
            say(f"  {one.person}  ({one.modality}: {one.reason.replace('_', ' ')})")
        if report.remaining:
            say("For someone who has a badge, add --with BADGE, and they keep it.")
    sys.exit(0 if report else SiteError.exit_code)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--apply", is_flag=True, help="Set the site's threshold from the result.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="hushgate-calibration.svg",
    show_default=True,
    help="Where to draw the trade-off: .svg, or with the `plot` extra .png or .pdf.",
)
@modality_option
@json_option
def calibrate(folder: Path, apply: bool, plot: Path, modality: str | None, as_json: bool) -> None:
    """Measure error rates on DIR/<person>/<files>. No sample is kept.

    Up to three files of each person are enrolled in memory, and the rest are tested. Someone with
    one file is a stranger.
    """
    if plot.suffix.lower() not in (".svg", ".png", ".pdf") or not os.access(plot.parent, os.W_OK):
        raise click.UsageError("--plot needs a .svg, .png or .pdf file in a folder you can write.")
    if plot.suffix.lower() != ".svg" and not find_spec("matplotlib"):
        raise missing_extra("matplotlib")
    result = open_site().calibrate(
        folder, modality=modality, apply=apply, progress=progress_bar("Measuring")
    )
    warn_skipped(result.skipped)
    result.plot().save(plot)
    if as_json:
        say_json({**vars(result), "applied": apply, "plot": str(plot)})
        return
    say(
        f"Measured on {counted(result.people, 'person', 'people')}: "
        f"{result.recognised / result.probes:.1%} of {counted(result.probes, 'usable probe')} "
        f"recognised, and {result.false_matches} false matches in "
        f"{counted(result.comparisons, 'comparison')}."
    )
    _explain(result.expectation)
    if result.expectation.is_by_probe and result.calibration.populations is UNSET:
        say(
            f"With fewer than {MIN_PEOPLE_PER_CLUSTER} people, nothing is learnt about their kind "
            "of face, and an unknown model stays cautious. Add more people."
        )
    say(f"The trade-off is drawn in {plot}.")
    say("Applied to site.toml." if apply else "Nothing was changed; add --apply to use this.")


def _explain(expected: Expectation) -> None:
    among = "for one comparison, after a badge or the like"
    if expected.is_search:
        among = f"among {counted(expected.credentials, 'credential')}"
    hits = counted(expected.threshold, "hit")
    more = " Faces that are like many others need more." if expected.is_by_probe else ""
    say(f"{expected.modality} ({expected.preset}): threshold {hits} {among}.{more}")
    if expected.stranger_rate is None:
        say("  Error rates: uncalibrated. Measure them with `hushgate calibrate DIR --apply`.")
        return
    odds = float(f"{1 / max(expected.stranger_rate, RAREST_RATE_SHOWN):.2g}")
    basis = "extrapolated" if expected.extrapolated else "measured"
    who = "Strangers let in" if expected.is_search else "Strangers let in if they hold it"
    group = ", in the worst group tried" if expected.is_by_probe else ""
    say(f"  {who}: about 1 in {odds:,.0f} attempts ({basis}){group}.")
    if expected.recognition_rate is not None:
        say(f"  Recognised: about {expected.recognition_rate:.0%} of tries like the calibration's.")
        if expected.advice:
            say(f"  {expected.advice} {USE_BADGES}")


@click.command()
@click.argument("bundle", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--signer", metavar="HEX", help="Fail unless this key signed the bundle.")
@json_option
def models(bundle: Path | None, signer: str | None, as_json: bool) -> None:
    """Show and check a BUNDLE, or with none the site's own models. Exit 4 if a byte changed."""
    if bundle is not None:
        manifest = check_bundle(bundle, signer and signer.strip().lower())
        return say_json(manifest) if as_json else _show_bundle(manifest)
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


def _show_bundle(manifest: Manifest) -> None:
    say(f"An intact {manifest.kind} bundle, signed by {manifest.signer}.")
    say("Compare that key with the one that hushgate-export printed: anyone can sign a bundle.")
    for line in standing(manifest):
        say(line)
    for section in ("preprocessing", "training", "data", "thresholds", "metrics", "files"):
        if entries := getattr(manifest, section):
            say(f"{section}:")
            for name, value in entries.items():
                say(f"  {name}: {value}")


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=OUT_FILE, default="hushgate-audit.html")
@click.option("--people", type=click.IntRange(3, 1000), default=DEFAULT_PEOPLE, help="At most.")
@click.option(
    "--effort",
    type=click.IntRange(14, 34),
    default=DEFAULT_EFFORT,
    help="Each recovery gives up after 2 to this power hashes.",
)
@modality_option
@json_option
def audit(folder: Path, out: Path, as_json: bool, **options: Any) -> None:
    """Measure what a thief would get, on throw-away enrolments of DIR/<person>/<files>."""
    if not os.access(out.parent, os.W_OK):
        raise click.UsageError("--out needs a folder that you can write.")
    found = open_site().audit(folder, tell=warn, **options)
    warn_skipped(found.skipped)
    write_private(out, page(found).encode())
    if as_json:
        return say_json(found)
    say(key_verdict(found.key_thefts))
    for theft in found.key_thefts:
        say(f"  {theft.case}: {_picks(theft.linkage)}.")
    if found.is_pan_private:
        say("This site is pan-private. What --walk-up would cost, against a thief with the key:")
    else:
        say("This site is not pan-private. In its other modes, against a thief with the key:")
    for one in found.modes:
        if not MODES[one.mode].survives_theft:
            after = ", once it is guessed" if MODES[one.mode].factor is Factor.PIN else ""
            say(f"  {one.mode}{after}: {_picks(one.with_key)}.")
    say(store_verdict(found.store_thefts))
    return say(f"The full report is {out}.")


def _picks(found: Linkage) -> str:
    return f"picks {found.picked:.0%} of records (chance {found.chance:.0%})"


@click.group("capture-check")
def capture_check() -> None:
    """Teach the site what a usable capture looks like. Nobody enrols again."""


@capture_check.command()
@click.option("--good", type=EXISTING, required=True, metavar="DIR", help="Captures to accept.")
@click.option("--bad", type=EXISTING, required=True, metavar="DIR", help="Captures to refuse.")
@click.option("--out", type=OUT_FILE, required=True)
@click.option("--no-liveness", is_flag=True, help="Leave out the liveness score, which is slow.")
@modality_option
def table(good: Path, bad: Path, out: Path, no_liveness: bool, modality: str | None) -> None:
    """Write a CSV of measurements to train on. It names no file or person."""
    found = open_site().capture_table(good, bad, out, modality=modality, liveness=not no_liveness)
    warn_skipped(found.skipped)
    say(f"Measured {found.good:,} good and {found.bad:,} bad captures.")
    say(f"Next: `hushgate-train mps {out} --target {TARGET} --out RUN`.")


@capture_check.command()
@click.argument("bundle", type=EXISTING)
@modality_option
def install(bundle: Path, modality: str | None) -> None:
    """Let BUNDLE decide what is unusable, in place of the fixed thresholds."""
    open_site().set_capture_check(bundle, modality=modality)
    say("Installed. Restart a running gate to use it.")


@capture_check.command()
@modality_option
def remove(modality: str | None) -> None:
    """Go back to the fixed thresholds."""
    open_site().set_capture_check(None, modality=modality)
    say("Removed. Restart a running gate.")
