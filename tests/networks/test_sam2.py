import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from phitrack.networks import Label, Recalled, Sam2, limit_threads

SIZE = 256


@pytest.fixture(scope="module")
def network(weights):
    return Sam2(weights)


def overlap(logits, mask):
    found = cv2.resize(logits, mask.shape) > 0
    return (found & mask).sum() / (found | mask).sum()


def follow(network, frames, first_mask):
    memories, predictions = [network.memorise(network.encode(frames[0]), first_mask)], []
    for index, frame in enumerate(frames[1:], 1):
        embedding = network.encode(frame)
        found = network.decode(embedding, [Recalled(each, index - k, k == 0) for k, each in enumerate(memories)])
        memory = network.memorise(embedding, found.logits[found.best], found.pointers[found.best])
        memories.append(pickle.loads(pickle.dumps(memory)))
        predictions.append(found)
    return predictions


def test_memories_follow_the_object_and_not_its_lookalike(network, clip):
    frames, masks = clip(SIZE)
    for found, mask in zip(follow(network, frames, masks[0]), masks[1:], strict=True):
        assert found.presence > 0
        assert overlap(found.logits[found.best], mask) > 0.9


def test_an_object_that_has_gone_is_absent(network, clip):
    (frame,), (mask,) = clip(SIZE, 1)
    assert follow(network, [frame, np.zeros_like(frame)], mask)[0].presence < 0


def test_a_box_outlines_what_is_in_it(network, clip):
    (frame,), (mask,) = clip(SIZE, 1)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    corners = [(x - 4, y - 4), (x + width + 4, y + height + 4)]
    found = network.decode(network.encode(frame), points=corners, labels=[Label.TOP_LEFT, Label.BOTTOM_RIGHT])
    assert overlap(found.logits[0], mask) > 0.9


def test_callers_at_once_get_the_same_answers_on_any_number_of_threads(network, clip, monkeypatch):
    frames, masks = clip(SIZE, 2)
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: 4)

    def run(threads):
        limit_threads(threads)
        return follow(network, frames, masks[0])[0].logits

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(run, (1, 1, 2, 4)))
    assert all((run == runs[0]).all() for run in runs)


def test_8_bit_products_change_the_masks_little(weights, network, clip):
    frames, masks = clip(SIZE)
    rough, exact = (follow(each, frames, masks[0])[-1] for each in (network, Sam2(weights, quantised=False)))
    assert overlap(rough.logits[rough.best], cv2.resize(exact.logits[exact.best], (SIZE, SIZE)) > 0) > 0.97


def test_an_image_of_another_shape_is_refused(network):
    with pytest.raises(ValueError, match="square"):
        network.encode(np.zeros((100, 100, 3), np.uint8))
