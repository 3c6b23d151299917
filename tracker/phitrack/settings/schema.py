"""All the settings, by section."""

from typing import Any

from phitrack.settings.heart import HeartSettings
from phitrack.settings.keyframes import KeyframeSettings
from phitrack.settings.network import NetworkSettings
from phitrack.settings.outputs import OutputSettings
from phitrack.settings.papers import ChanVeseSettings, EdgeSettings, SegmentSettings, TextureSettings
from phitrack.settings.section import Section
from phitrack.settings.tracking import (
    LossSettings,
    MotionSettings,
    PriorSettings,
    RegionSettings,
    SolverSettings,
    WindowSettings,
)


class Settings(Section):
    """Every setting, by section. `load_settings` makes them."""

    window: WindowSettings = WindowSettings()
    solver: SolverSettings = SolverSettings()
    prior: PriorSettings = PriorSettings()
    motion: MotionSettings = MotionSettings()
    region: RegionSettings = RegionSettings()
    edges: EdgeSettings = EdgeSettings()
    chan_vese: ChanVeseSettings = ChanVeseSettings()
    texture: TextureSettings = TextureSettings()
    segment: SegmentSettings = SegmentSettings()
    loss: LossSettings = LossSettings()
    keyframes: KeyframeSettings = KeyframeSettings()
    network: NetworkSettings = NetworkSettings()
    heart: HeartSettings = HeartSettings()
    outputs: OutputSettings = OutputSettings()

    def flat(self) -> dict[str, Any]:
        """Every value, by its `section.key`."""
        return {f"{name}.{key}": value for name, section in self for key, value in section}
