import pytest

from tests.cameras.servers import PASSWORD


@pytest.fixture(scope="module", autouse=True)
def camera_password():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAMERA_PASSWORD", PASSWORD)
        yield
