"""Builds the messages of application protocols."""

import struct


def counted(size, data):
    return len(data).to_bytes(size, "big") + data


def http(first_line, *headers, body=None):
    lines = [first_line, *headers] + ([] if body is None else [f"Content-Length: {len(body)}"])
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode("latin-1") + (body or b"")


def get(uri, *headers, host="example.com"):
    return http(f"GET {uri} HTTP/1.1", f"Host: {host}", *headers)


def ok(body=b"", *headers):
    return http("HTTP/1.1 200 OK", *headers, body=body)


def chunked(*parts):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def dns_name(name):
    return b"".join(counted(1, label.encode()) for label in name.split(".")) + b"\0"


def dns(name, kind=1, flags=0x0100, sections=((), (), ())):
    """Each record of the three sections is an owner, a type and data."""
    message = struct.pack(">6H", 77, flags, 1, *map(len, sections))
    message += dns_name(name) + struct.pack(">HH", kind, 1)
    for owner, record_kind, data in (record for section in sections for record in section):
        message += b"\xc0\x0c" if owner == name else dns_name(owner)
        message += struct.pack(">HHI", record_kind, 1, 60) + counted(2, data)
    return message


def tls_record(data, kind=22):
    return bytes([kind, 3, 3]) + counted(2, data)


def handshake(kind, body):
    return bytes([kind]) + counted(3, body)


def extension(kind, data):
    return struct.pack(">H", kind) + counted(2, data)


def client_hello(name, version=b"\3\3", more=b""):
    extensions = extension(0x1A1A, b"") + extension(
        0, counted(2, b"\0" + counted(2, name.encode()))
    )
    extensions += extension(10, counted(2, b"\0\x1d\0\x17")) + extension(11, b"\1\0")
    extensions += extension(16, counted(2, b"\2h2\x08http/1.1")) + more
    ciphers = counted(2, b"\x0a\x0a\xc0\x2f\0\x9c")
    return handshake(
        1, version + b"client-random".ljust(32) + b"\0" + ciphers + b"\1\0" + counted(2, extensions)
    )


def server_hello(version=b"\3\3", more=b""):
    extensions = extension(0xFF01, b"\0") + more
    return handshake(
        2, version + b"server-random".ljust(32) + b"\0\xc0\x2f\0" + counted(2, extensions)
    )


def der(tag, *parts):
    data = b"".join(parts)
    size = len(data)
    length = (
        bytes([size])
        if size < 128
        else bytes([0x81, size])
        if size < 256
        else b"\x82" + size.to_bytes(2, "big")
    )
    return bytes([tag]) + length + data


def certificate(subject, issuer, alternative):
    """Well formed, but its key and signature are filler."""

    def name(attributes):
        pairs = (
            der(0x30, der(6, bytes.fromhex(oid)), der(12, text.encode()))
            for oid, text in attributes
        )
        return der(0x30, *(der(0x31, pair) for pair in pairs))

    algorithm = der(0x30, der(6, bytes.fromhex("2b6570")))
    names = der(0x30, der(6, b"\x55\x1d\x11"), der(4, der(0x30, der(0x82, alternative.encode()))))
    signed = der(
        0x30,
        der(0xA0, der(2, b"\2")),
        der(2, b"\x0a\xbc\xde"),
        algorithm,
        name(issuer),
        der(0x30, der(0x17, b"230101000000Z"), der(0x17, b"330101000000Z")),
        name(subject),
        der(0x30, algorithm, der(3, bytes(33))),
        der(0xA3, der(0x30, names)),
    )
    return der(0x30, signed, algorithm, der(3, bytes(65)))


def server_flight(certificate_bytes):
    chain = handshake(11, counted(3, counted(3, certificate_bytes)))
    return server_hello() + chain + handshake(12, bytes(40)) + handshake(14, b"")
