"""Making Chromium trust the stand-in. It reads no variable, only a database of NSS's in HOME."""

import ctypes
import tempfile
import threading
from functools import cache
from pathlib import Path

from adlc.arena.tree import Item
from adlc.sandbox.network.authority import authority

_IN_HOME = ".pki/nssdb"
_making = threading.Lock()


def trust_files() -> dict[str, Item]:
    """By their paths in HOME. There are none without NSS, but then there is no Chromium either."""
    with _making:
        return _made()


@cache
def _made() -> dict[str, Item]:
    try:
        nss, mime = ctypes.CDLL("libnss3.so"), ctypes.CDLL("libsmime3.so")
    except OSError:
        return {}
    nss.PK11_GetInternalKeySlot.restype = mime.CERT_DecodeCertFromPackage.restype = ctypes.c_void_p
    pem, trust = authority().added_to(b""), (ctypes.c_uint * 3)()
    with tempfile.TemporaryDirectory() as folder:
        if nss.NSS_InitReadWrite(f"sql:{folder}".encode()):
            return {}
        slot = ctypes.c_void_p(nss.PK11_GetInternalKeySlot())
        certificate = ctypes.c_void_p(mime.CERT_DecodeCertFromPackage(pem, len(pem)))
        nss.PK11_InitPin(slot, None, b"")
        nss.PK11_ImportCert(slot, certificate, ctypes.c_ulong(0), b"adlc", 0)
        nss.CERT_DecodeTrustString(trust, b"C,,")
        nss.CERT_ChangeCertTrust(None, certificate, trust)
        nss.CERT_DestroyCertificate(certificate)
        nss.PK11_FreeSlot(slot)
        nss.NSS_Shutdown()
        files = Path(folder).glob("*.db")
        return {f"{_IN_HOME}/{it.name}": Item.file(it.read_bytes(), 0o600) for it in files}
