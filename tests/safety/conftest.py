import pytest

from tests.safety.running import mock_api


@pytest.fixture
def api():
    with mock_api() as made:
        yield made
