"""How to serve, on any transport. `stream-skel serve --help` describes each option."""

from dataclasses import dataclass, field

from stream_skel.pipeline.encoding import Choice
from stream_skel.service.messages import Fields
from stream_skel.service.webhook.receiver import Receiver


@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    fields: Fields = field(default_factory=Fields)
    decisions: Choice = "all"
    explain: bool = False
    snapshot_seconds: float = 60.0
    receiver: Receiver | None = None
    """The webhook."""
