import pytest
from support.comfy_graphs import Rig


@pytest.fixture(scope="session")
def rig(comfy):
    comfy.load_extras("slg", "context_windows", "camera_trajectory")
    return Rig(comfy)
