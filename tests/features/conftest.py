import pytest

from phitrack.errors import InputError
from phitrack.terms.features.weights import DINOV2, RESNET, find_weights


@pytest.fixture(scope="session")
def weight_files():
    try:
        return {repository: find_weights(repository) for repository in (DINOV2, RESNET)}
    except InputError as error:
        pytest.skip(str(error))
