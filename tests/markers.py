"""A pytest plugin that marks tests by their fixtures, and orders them for parallel workers."""

import pytest

# These fixtures need data or a system program. A test that needs them otherwise says so itself.
OUTSIDE_FIXTURES = {
    "broker",
    "face_models",
    "launch",
    "lfw",
    "machine",
    "systemd_creds",
    "tang",
    "tpm",
}
# These session fixtures train a model, so all their tests go to one worker, which trains it once.
TRAINING_FIXTURES = {"glyph_run"}


@pytest.hookimpl(tryfirst=True)  # The marks must exist before -m selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        if OUTSIDE_FIXTURES.intersection(item.fixturenames):
            item.add_marker("outside")
        for name in sorted(TRAINING_FIXTURES.intersection(item.fixturenames)):
            item.add_marker("slow")
            item.add_marker(pytest.mark.xdist_group(name))
    # Long tests start first, so that no worker is left running one alone at the end.
    items.sort(key=lambda item: [not item.get_closest_marker(one) for one in ("slow", "outside")])
