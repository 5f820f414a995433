"""What a field's name, or the look of its text, suggests that it holds."""

import re

from stream_skel.readings.names import words


def suggests(name: str, *kinds: re.Pattern[str]) -> bool:
    """Whether a field's name, or the last part of a nested one's, is of one of these kinds.

    >>> suggests("id.resp_p", PORT), suggests("rpm_port", PORT)
    (True, False)
    """
    spellings = {words(name), words(name.rpartition(".")[2])}
    return any(kind.fullmatch(spelling) for kind in kinds for spelling in spellings)


# Names. Each is matched against the whole of `words(name)`.

ID = re.compile(
    r"(.* )?(id|uid|uuid|guid|(tag|sensor|device|point|node|item|host|tx?|x)id)|id .*"
    r"|serial( no| number)?|table|lsn|pcap cnt"
)
ROW_NUMBER = re.compile(
    r"#|index|idx|row( ?(no|num|number|names?))?|seq(uence)?( no| number)?"
    r"|unnamed \d+|index level \d+"
)
COUNTER = re.compile(r"(step|cycle|tick|sample|frame|record|reading|n|no|nr)( no| number)?")
METER = re.compile(
    r"(.* )?([kmg]?wh|energy|meter|odometer|total(i[sz]er)?|count(er|s)?|pulses|starts|strokes"
    r"|hours|volume|consumption|bytes|octets|packets)( .*)?"
)

TIMESTAMP = re.compile(
    r"(.* )?(time ?stamp|date ?time|date|unix ?time)( .*)?|.*ed at|last (changed|updated)"
)
TIME = re.compile(
    r"t( m?s| sec)?|x value|(.* )?(time|ts|stamp|epoch|elapsed|uptime|millis|seconds|secs)( .*)?"
)
MOMENT = re.compile(
    r"(flow )?(start|begin|end|stop|first|last|created|updated|received)( seen| switched)?"
    r"( m?s| (milli)?seconds)?|.*time"
)
"""A time if it holds Unix times, however unevenly they come."""
PLAIN_TIME = re.compile(r"ts|(event )?(time ?stamp|(date ?)?time)")
TIME_OR_TEMPERATURE = re.compile(r"t( m?s| sec)?|ts .+")
DATE_PART = re.compile(r"year|month|day|hour|minute|min|second|weekday|doy|jday")

LABEL = re.compile(r".*labels?|(is )?(class|target|anomaly|outlier|change ?point|ground truth)")
VERDICT = re.compile(r".*(label|class|target|anomal|attack|fault|failure|diagnos|categor|detail).*")
"""A field that is left out if its values also give away the label."""
SOURCE = re.compile(
    r"(pump|machine|device|sensor|host|node|asset|equipment|meter|motor|turbine|engine|well|vehicle"
    r"|server|instance|gateway|site|plant|station|building|room|location|line|unit|source|topic"
    r"|measurement|name)( ?name)?"
)
COMMENT = re.compile(r"comments?|notes?|remarks?")
NOTE = re.compile(
    rf"{COMMENT.pattern}|description|message|msg|units?( of measure(ment)?)?"
    r"|(.* )?(batch|lot|order|job|version|firmware|operator|shift)( no| number| name)?"
)
"""Text that is written for people, or that moves on and never comes back."""

UNMEASURED = (NOTE, ID, ROW_NUMBER, LABEL, TIMESTAMP, PLAIN_TIME, SOURCE)

PORT = re.compile(
    r"((l4|tcp|udp|th) )?(s|d|src|dst|source|dest|destination|server|client|remote|local)? ?port"
    r"|(id )?(orig|resp) p|dsport|[sd]pt"
)
CODE = re.compile(
    rf"{PORT.pattern}|((ip|l4|l7|app|network) )?proto(col)?( type| name| number| identifier)?"
    r"|(.* )?(flags|flgs)( t[sc])?|icmp (type|code)|(status|response) code|rcode|qtype"
)
"""A category even when it is written as a number."""
KIND = re.compile(
    r"service|flag|history|transport|application|method|(.* )?(mode|state|status|reason)"
)
"""A category whenever it is text."""
OUTCOME = re.compile(
    r"(.* )?(result|outcome|verdict|action|event|type|cause|error|alarm|quality|link|connection)"
)
"""A category if it holds only words such as "failed", which elsewhere stand in for a number."""
CHANGE_DETAIL = re.compile(r"__(op|deleted|table|db|schema|snapshot|source_\w+)")
"""What Debezium adds to a flattened change event. It is matched against the name as written."""

TAG = re.compile(
    r"tag( ?(name|path|id))?|entity id|field|node ?id"
    r"|(metric|var(iable)?|parameter|signal|point|item|series)( ?(name|id))?"
)
"""What long form calls the name of a sensor."""
VALUE = re.compile(
    r"((float|int|double|num(eric)?|metric|tag|var) ?)?(value|val)|v|state|reading|payload"
)
QUALITY = re.compile(r"(.* )?quality( .*)?")

# Text. Each is matched against the whole of a cell.

ADDRESS = re.compile(
    r"\d{1,3}(\.\d{1,3}){3}(:\d+|/\d+)?"  # IPv4
    r"|[\da-f]{2}([:-][\da-f]{2}){5}|[\da-f]{4}(\.[\da-f]{4}){2}"  # MAC
    r"|([\da-f]{0,4}:){4,7}[\da-f]{0,4}|[\da-f:]*::[\da-f:.]*",  # IPv6
    re.IGNORECASE,
)
BASE64 = re.compile(r"([\w+/]{4}){0,2}[\w+/]{2}[\w+/=]{2}")  # of up to nine bytes
HEX = re.compile(r"(0x)?[\da-f]+", re.IGNORECASE)
ERROR_TEXT = re.compile(
    r"#.*|(.*\W)?(err(or)?|bad|fail(ed|ure)?|time(d )?out|unavailable|offline|no data|invalid"
    r"|not connect(ed)?|disconnected)(\W.*)?",
    re.IGNORECASE,
)
"""What loggers write in place of a number."""
