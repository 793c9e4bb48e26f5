"""Writes the certificates that the tests read. Their keys are thrown away. Needs the `cryptography` package."""

from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

KEY = ec.generate_private_key(ec.SECP256R1())
BEGINS = datetime(2023, 3, 5, 14, 25, tzinfo=UTC)
BEFORE_THE_GATHER = datetime(2024, 3, 5, 14, 25, tzinfo=UTC)
LONG_AFTER = datetime(2030, 1, 1, tzinfo=UTC)


def name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common)])


def write(file: str, signed: x509.Certificate | x509.CertificateSigningRequest) -> None:
    Path(__file__).with_name(f"{file}.pem").write_bytes(signed.public_bytes(serialization.Encoding.PEM))


def certificate(file: str, subject: str, issuer: str, ends: datetime) -> None:
    builder = x509.CertificateBuilder(name(issuer), name(subject), KEY.public_key(), 11, BEGINS, ends)
    if subject == issuer:
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    else:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(subject)]), critical=False)
    write(file, builder.sign(KEY, hashes.SHA256()))


certificate("issuing-ca", "Issuing CA", "Issuing CA", LONG_AFTER)
certificate("other-ca", "Other CA", "Other CA", LONG_AFTER)
certificate("wildcard", "*.apps.example.com", "Issuing CA", LONG_AFTER)
certificate("wildcard-expired", "*.apps.example.com", "Issuing CA", BEFORE_THE_GATHER)
certificate("service", "seal.shop.svc", "Issuing CA", LONG_AFTER)
write("request", x509.CertificateSigningRequestBuilder(name("system:node:worker-1")).sign(KEY, hashes.SHA256()))
