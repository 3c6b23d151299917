"""Gradient descent on the heart network, in PyTorch."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from phitrack.networks.heart import CLASSES, LAYERS, forward
from phitrack.progress import Progress

Weights = Mapping[str, np.ndarray]
Batch = tuple[np.ndarray, np.ndarray]


class UNet(nn.Module):
    """A new network learns with batch normalisation. The weights of a `start` have that folded in."""

    def __init__(self, start: Weights | None = None) -> None:
        super().__init__()
        self.convolutions = nn.ModuleDict(
            {name: nn.Conv2d(*shape, padding=(shape[2] - 1) // 2) for name, shape in LAYERS.items()}
        )
        normalised = [] if start else [name for name in LAYERS if name != "head"]
        self.norms: Any = nn.ModuleDict({name: nn.BatchNorm2d(LAYERS[name][1]) for name in normalised})
        if start:
            self.convolutions.load_state_dict({name: torch.tensor(values) for name, values in start.items()})

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The logits of a batch of `images`."""
        head = forward(images, self._layer, torch.add, lambda each: functional.interpolate(each, scale_factor=2))
        return functional.pixel_shuffle(head.float().contiguous(), 2)

    def weights(self) -> dict[str, np.ndarray]:
        """The weights as they are stored, with the normalisation folded in."""
        self.eval()
        folded: Any = nn.ModuleDict(dict(self.convolutions.items()))
        for name, norm in self.norms.items():
            folded[name] = nn.utils.fuse_conv_bn_eval(folded[name], norm)
        return {name: values.contiguous().numpy() for name, values in folded.state_dict().items()}

    def _layer(self, name: str, features: torch.Tensor) -> torch.Tensor:
        features = self.convolutions[name](features)
        features = self.norms[name](features) if name in self.norms else features
        return features if name == "head" else features.relu_()


def loss(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of `logits` for the `allowed` classes together, plus each structure's Dice loss where known."""
    bits = (1 << torch.arange(CLASSES, dtype=torch.uint8))[:, None, None]
    may, only = (allowed[:, None] & bits) > 0, allowed[:, None] == bits
    shares = logits.softmax(1)
    entropy = -((shares * may).sum(1) + 1e-6).log().mean()
    shares, truth = (shares * (only | ~may))[:, 1:], only[:, 1:].float()
    # By image, so that a small cavity counts as much as a large one.
    dice = (2 * (shares * truth).sum((2, 3)) + 30) / (shares.sum((2, 3)) + truth.sum((2, 3)) + 30)
    return 2 * entropy + 1 - dice.mean()


def fit(
    batches: Iterator[Batch], steps: int, seed: int, start: Weights | None, progress: Progress | None
) -> dict[str, np.ndarray]:
    """The weights after `steps` of the `batches`, from `start` or else from `seed`. `progress` hears of each step."""
    torch.manual_seed(seed)
    network: Any = UNet(start)
    network.to(memory_format=torch.channels_last)
    rate = 4e-4 if start else 4e-3
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    for step, (images, allowed) in zip(range(steps), batches, strict=False):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 60, 1, (1 - step / steps) / 0.7)
        # bfloat16 is three times as fast on a processor that has it, and slower on one that has not.
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            logits = network(torch.from_numpy(images)[:, None].contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        loss(logits, torch.from_numpy(allowed)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        if progress:
            progress(step + 1, steps)
    return network.weights()
