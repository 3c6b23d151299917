import pytest

from phitrack.networks import WeightsUnavailable, load_sam2


@pytest.fixture(scope="session")
def with_network():
    try:
        load_sam2()
    except WeightsUnavailable as error:
        pytest.skip(str(error))
    return "default"


@pytest.fixture(params=["colour", "network"])
def config(request):
    return "fast" if request.param == "colour" else request.getfixturevalue("with_network")
