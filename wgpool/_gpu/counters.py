"""What `Device.stats()` reports."""

from dataclasses import dataclass


@dataclass(slots=True)
class Counters:
    buffers_created: int = 0
    buffers_reused: int = 0
    bind_groups_created: int = 0
    bind_groups_reused: int = 0
    pipelines_created: int = 0
    dispatches: int = 0
    submits: int = 0
    bytes_in_use: int = 0
    bytes_pooled: int = 0
    bytes_staging: int = 0  # counted when asked for
    peak_bytes: int = 0
    bytes_uploaded: int = 0
    bytes_downloaded: int = 0
