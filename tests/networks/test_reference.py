"""The 32-bit graphs against transformers' Sam2VideoModel."""

import numpy as np
import pytest

from phitrack.networks import Label, Recalled, Sam2

REASON = "the `reference` dependency group is not installed"
torch = pytest.importorskip("torch", reason=REASON)
transformers = pytest.importorskip("transformers", reason=REASON)


@pytest.fixture(scope="module", params=[256, 320])
def size(request):
    return request.param


@pytest.fixture(scope="module")
def reference(weights, size):
    from safetensors.torch import load_file

    config, side = transformers.Sam2VideoConfig(), size // 16
    config.image_size = config.prompt_encoder_config.image_size = size
    config.memory_attention_rope_feat_sizes = [side, side]
    config.vision_config.backbone_feature_sizes = [[side * k, side * k] for k in (4, 2, 1)]
    model = transformers.Sam2VideoModel(config).eval()
    model.load_state_dict(load_file(weights))
    return model.requires_grad_(False)


def standardised(frames):
    pixels = (np.stack(frames) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2)


@pytest.mark.parametrize("hidden", [False, True])
def test_tracking_from_a_mask_agrees(weights, reference, size, clip, hidden):
    frames, masks = clip(size)
    if hidden:
        frames[2] = np.zeros_like(frames[2])
    session = transformers.Sam2VideoInferenceSession(dtype=torch.float32)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.tensor(masks[0])[None, None])
    session.obj_with_new_inputs = [1]
    expected = [reference(session, frame=frame) for frame in standardised(frames)]
    assert (expected[2].object_score_logits.item() < 0) == hidden

    network = Sam2(weights, quantised=False)
    memories = [network.memorise(network.encode(frames[0]), masks[0])]
    for index in range(1, len(frames)):
        embedding = network.encode(frames[index])
        found = network.decode(embedding, [Recalled(each, index - k, k == 0) for k, each in enumerate(memories)])
        logits, present = found.logits[found.best], found.presence > 0
        # The reference rounds its memories to bfloat16.
        assert found.presence == pytest.approx(expected[index].object_score_logits.item(), abs=0.05)
        if present:
            np.testing.assert_allclose(logits, expected[index].pred_masks[0, 0], atol=0.1)
        memories.append(network.memorise(embedding, logits, found.pointers[found.best], present))


def test_a_box_with_points_and_a_mask_agrees(weights, reference, size, clip):
    (frame,), (mask,) = clip(size, 1)
    points = size * np.float32([(0.1, 0.4), (0.6, 0.8), (0.35, 0.6), (0.75, 0.2)])
    labels = [Label.TOP_LEFT, Label.BOTTOM_RIGHT, Label.INSIDE, Label.OUTSIDE]
    guess = np.where(mask[::4, ::4], 4, -4).astype(np.float32)
    expected = reference._single_frame_forward(
        standardised([frame]),
        input_points=torch.tensor(points)[None, None],
        input_labels=torch.tensor(labels)[None, None],
        input_masks=torch.tensor(guess)[None, None],
    )
    network = Sam2(weights, quantised=False)
    found = network.decode(network.encode(frame), points=points, labels=labels, mask=guess)
    np.testing.assert_allclose(found.logits[found.best], expected.pred_masks[0, 0], atol=0.01)
    np.testing.assert_allclose(found.ious[1:], expected.iou_scores[0, 0], atol=1e-3)
    np.testing.assert_allclose(found.pointers[found.best], expected.object_pointer[0, 0], atol=1e-3)
