"""What each page shows. A view asks queries, and gives the values of the template of its name."""

from stream_skel.console.views.alert import alert, alerts, said
from stream_skel.console.views.common import View
from stream_skel.console.views.fleet import fleet
from stream_skel.console.views.runbook import runbook
from stream_skel.console.views.settings import settings
from stream_skel.console.views.source import class_, source

VIEWS: dict[str, View] = {
    "fleet": fleet,
    "alerts": alerts,
    "alert": alert,
    "said": said,
    "source": source,
    "class": class_,
    "settings": settings,
    "runbook": runbook,
}
