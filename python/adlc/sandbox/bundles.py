"""Files that list the authorities which a client trusts, whatever its variables say."""

import os
import re
from contextlib import suppress

_NAME = re.compile(r"\.(pem|crt)$|/cacerts?(\.txt)?$")
_MAX_BYTES = 2**22


def bundle_at(path: str) -> bytes | None:
    """Its content, if it is one. A single certificate is more likely a server's or a client's."""
    if _NAME.search(path) and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(_MAX_BYTES)
            is_list = data.count(b"-----BEGIN CERTIFICATE-----") > 1
            if is_list and b"PRIVATE KEY" not in data and len(data) < _MAX_BYTES:
                return data
    return None
