"""Certificates for whichever host a page asks for, made on the spot so that they never expire."""

import base64
import hashlib
import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from storage.files.local import write_whole

AUTHORITY_DAYS = 3650
HOST_DAYS = 300  # browsers refuse a host's certificate that lasts much over a year
BACKDATING = timedelta(days=2)  # for clients whose clocks are behind

NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "wobrec replay")])


class Authority:
    """One key signs and serves everything, so that one SPKI hash makes Chromium trust it all."""

    def __init__(self, key: ec.EllipticCurvePrivateKey) -> None:
        self._key = key
        self._key_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        spki = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.key_hash = base64.b64encode(hashlib.sha256(spki).digest()).decode()
        usage = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=True,
            crl_sign=True,
            encipher_only=False,
            decipher_only=False,
        )
        self.certificate = self._issue(NAME, AUTHORITY_DAYS, x509.BasicConstraints(ca=True, path_length=0), usage)
        self.context = lru_cache(256)(self._context)

    @classmethod
    def kept_in(cls, folder: Path) -> "Authority":
        """For other people's clients, which are told once to trust `replay-ca.pem`."""
        path = folder / "replay-key.pem"
        key = serialization.load_pem_private_key(path.read_bytes(), None) if path.exists() else None
        authority = cls(key if isinstance(key, ec.EllipticCurvePrivateKey) else ec.generate_private_key(ec.SECP256R1()))
        write_whole(path, authority._key_pem)
        write_whole(folder / "replay-ca.pem", authority.certificate)
        return authority

    def _issue(self, subject: x509.Name, days: int, *extensions: x509.ExtensionType) -> bytes:
        now, public = datetime.now(UTC), self._key.public_key()
        builder = x509.CertificateBuilder(
            issuer_name=NAME,
            subject_name=subject,
            public_key=public,
            serial_number=x509.random_serial_number(),
            not_valid_before=now - BACKDATING,
            not_valid_after=now + timedelta(days=days),
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(public),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(
                extension, critical=isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            )
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)

    def _context(self, host: str) -> ssl.SSLContext:
        name: x509.GeneralName
        try:
            name = x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
        except ValueError:
            name = x509.DNSName(host.encode("idna").decode())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "wobrec replayed site")])
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with tempfile.TemporaryDirectory() as folder:  # the ssl module reads certificates only from files
            chain = Path(folder, "chain.pem")
            chain.write_bytes(self._key_pem + self._issue(subject, HOST_DAYS, x509.SubjectAlternativeName([name])))
            context.load_cert_chain(chain)
        return context


@cache
def passing_authority() -> Authority:
    """For our own browsers: it lasts as long as the process."""
    return Authority(ec.generate_private_key(ec.SECP256R1()))
