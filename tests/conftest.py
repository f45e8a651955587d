import os

# The workers share the cores, and threads that spin would starve the live tests.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from rig import Rig
from support import Bay

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile(
    "mutation", settings.get_profile("seeded"), phases=["explicit", "generate"]
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Tracing would slow the trainer's tests, and they prove nothing of the core."""
    for item in items:
        if item.path.parent.name == "trainer":
            item.add_marker(pytest.mark.no_cover)


@pytest.fixture
def bay(tmp_path):
    return Bay(tmp_path)


@pytest.fixture
def rig(tmp_path):
    if not Rig.mosquitto:
        pytest.skip("Mosquitto is not installed")
    with Rig(tmp_path) as rig:
        yield rig
