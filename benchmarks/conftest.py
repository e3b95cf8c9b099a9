"""The long checks share the tests' fixtures: `pytest -s benchmarks`."""

from tests.conftest import *  # noqa: F403
from tests.conftest import _enrolled, _face_models  # noqa: F401
