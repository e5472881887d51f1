from tests.upgrade.kept import SURFACE
from tests.upgrade.surface import surface


def test_nothing_public_has_gone():
    gone = set(SURFACE.read_text().splitlines()) - surface()
    assert sorted(gone) == [], f"users may depend on these; to break them on purpose, take them out of {SURFACE.name}"
