import pytest


@pytest.fixture(scope="session")
def with_network(sam2):
    return "default"


@pytest.fixture(params=["colour", "network"])
def config(request):
    return "fast" if request.param == "colour" else request.getfixturevalue("with_network")
