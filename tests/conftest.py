import pytest
from hypothesis import settings
from support import BACKENDS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param
