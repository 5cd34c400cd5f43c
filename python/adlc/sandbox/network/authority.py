"""The certificate authority of one run. Only the server is told to trust it."""

import datetime
import ipaddress
import os
import ssl
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from adlc.sandbox import java

# The first two add to a runtime's own authorities, and the others replace them.
_ADDING = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")
_REPLACING = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO AWS_CA_BUNDLE HTTPLIB2_CA_CERTS
    NIX_SSL_CERT_FILE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE
""".split()
_PEM = serialization.Encoding.PEM
_NAME = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "adlc stand-in")])


@cache
def authority() -> "Authority":
    return Authority()


class Authority:
    def __init__(self) -> None:
        self._key, self._leaf_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        limits = x509.BasicConstraints(ca=True, path_length=0)
        self._certificate = self._issued(_NAME, self._key, [(limits, True), (usage, True)])
        self.context = lru_cache(256)(self._context)

    def variables(
        self, folder: Path, given: Mapping[str, str], *, keeps_real: bool
    ) -> dict[str, str]:
        """Those that make clients trust it, through files that are written in `folder`.

        With `keeps_real` they go on trusting what they would have, given the variables in `given`.
        That is slower to load.
        """
        paths: dict[str, str] = {}
        bundles: dict[str | None, str] = {}
        for name in (*_ADDING, *_REPLACING):
            usual = None if name in _ADDING else given.get("SSL_CERT_FILE") or _system_bundle()
            source = (given.get(name) or usual) if keeps_real else None
            if source not in bundles:
                real = b""
                with suppress(OSError):
                    real = Path(source).read_bytes() if source else b""
                bundles[source] = str(path := folder / f"authorities-{len(bundles)}.pem")
                path.write_bytes(self.added_to(real))
            paths[name] = bundles[source]
        trusted = Path(paths["SSL_CERT_FILE"]).read_bytes()
        paths[java.VARIABLE] = java.trust_options(given, trusted, folder / "authorities.jks")
        return paths

    def added_to(self, bundle: bytes) -> bytes:
        return bundle + b"\n" + self._certificate

    def _context(self, host: str) -> ssl.SSLContext:
        """For answering as `host`. Raises `ValueError` if no certificate can name that."""
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        certificate = self._issued(
            x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, "adlc")]),
            self._leaf_key,
            [
                (x509.SubjectAlternativeName([name]), False),
                (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False),
            ],
        )
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0
        context.sni_callback = self._choose
        # The ssl module loads only from a file.
        with tempfile.TemporaryFile() as file:
            file.write(self._leaf_key.private_bytes(_PEM, *plain) + certificate)
            file.flush()
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _choose(
        self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object
    ) -> None:
        with suppress(ValueError):
            if name:
                connection.context = self.context(name)

    def _issued(
        self,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        extensions: list[tuple[x509.ExtensionType, bool]],
    ) -> bytes:
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            _NAME, subject, key.public_key(), x509.random_serial_number(), now - day, now + 30 * day
        )
        for extension, is_critical in (
            *extensions,
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
        ):
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)


def _system_bundle() -> str:
    import certifi

    usual = (ssl.get_default_verify_paths().openssl_cafile, "/etc/ssl/certs/ca-certificates.crt")
    return next(filter(os.path.isfile, usual), certifi.where())
