"""From a source, through the tracker, to a run's folder."""

from phitrack.pipeline.job import TrackJob
from phitrack.pipeline.running import Progress, run_job, track
from phitrack.pipeline.writer import RunWriter

__all__ = ["Progress", "RunWriter", "TrackJob", "run_job", "track"]
