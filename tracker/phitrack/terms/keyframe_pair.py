"""A heart term's memory of its last two keyframes, which are the ends of the stretch being tracked.

A chamber's size tells its phase, so the keyframe of the nearer size is the one that it looks like.
"""

import numpy as np

Memory = dict[str, np.ndarray]


def remember(memory: Memory, radius: float, **learnt: np.ndarray) -> None:
    for name, value in (learnt | {"radius": np.array(radius)}).items():
        memory[name] = np.stack([value, memory[name][0] if name in memory else value])


def recall(memory: Memory, radius: float) -> Memory:
    nearer = np.abs(memory["radius"] - radius).argmin()
    return {name: values[nearer] for name, values in memory.items()}
