"""Keys that are written in a server's code, which adlc knows only by their place in a request."""

import json
import re

from adlc.ledger.ledger import Ledger
from adlc.model.credentials import spans_in_value
from adlc.model.fields import Location
from adlc.model.finding import Finding
from adlc.model.secret import REDACTED

# JSON spells these characters as they are, and with both a digit and two letters it is neither a
# number nor a word of the format. A value with "adlc" in it is one that adlc made up.
_KEY = re.compile(r"(?i)(?!.*adlc)(?=.*\d)(?=.*[a-z].*[a-z])[\w%+/=.~-]{8,}", re.A)
_MOST_SEARCHED = 10_000


def without_own_keys(finding: Finding, seen: Ledger) -> Finding:
    """What the call or the stand-in's answers gave the server is no key of its own."""
    texts = (text for it in seen.requests for text in (it.target, it.body[:_MOST_SEARCHED]))
    values = {text[start:end] for text in texts for start, end in spans_in_value(text)}
    given = repr((seen.case.calls, seen.arguments)).lower() if values else ""
    if not (keys := [it for it in values if _KEY.fullmatch(it) and it.lower() not in given]):
        return finding
    written = json.dumps(finding.to_json())
    for key in sorted(keys, key=len, reverse=True):
        written = written.replace(key, REDACTED)
    return Finding.from_json(json.loads(written), Location(finding.id))
