"""Builds the messages of HTTP/2, WebSocket and QUIC."""

import ctypes
import hmac
import struct
import zlib

from messages import counted, get, http

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, PRIORITY, RESET, SETTINGS, PROMISE, PING, GOAWAY, WINDOW, CONTINUATION = range(10)
END_STREAM, END_HEADERS, PADDED, HAS_PRIORITY = 1, 4, 8, 32


def frame(kind, stream, content=b"", flags=0):
    return len(content).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + content


def hpack_number(number, bits, lead=0):
    most = 2**bits - 1
    if number < most:
        return bytes([lead | number])
    rest, out = number - most, [lead | most]
    while rest > 127:
        rest, out = rest >> 7, [*out, rest & 127 | 128]
    return bytes([*out, rest])


def block(*headers):
    """A header is "name value", which joins the table, or the age of an entry there, from 0."""
    out = b""
    for header in headers:
        if isinstance(header, int):
            out += hpack_number(62 + header, 7, 128)
        else:
            texts = header.encode().split(b" ", 1)
            out += b"\x40" + b"".join(hpack_number(len(text), 7) + text for text in texts)
    return out


def head(stream, *headers, ends=False):
    return frame(HEADERS, stream, block(*headers), END_HEADERS | ends * END_STREAM)


def request(stream, path, *headers, method="GET", host="example.com"):
    start = f":method {method}", ":scheme http", f":path {path}", f":authority {host}"
    return head(stream, *start, *headers, ends=method == "GET")


def response(stream, body, *headers):
    return head(stream, ":status 200", *headers) + frame(DATA, stream, body, END_STREAM)


def upgrade(protocol, path="/chat", *headers):
    named = "Connection: Upgrade", f"Upgrade: {protocol}"
    return get(path, *named, *headers), http("HTTP/1.1 101 Switching Protocols", *named)


def websocket(first_byte, payload, mask=b""):
    size, flag = len(payload), 128 * bool(mask)
    length = (
        bytes([flag | size])
        if size < 126
        else struct.pack(">BH", flag | 126, size)
        if size < 65536
        else struct.pack(">BQ", flag | 127, size)
    )
    masked = bytes(byte ^ mask[at % 4] for at, byte in enumerate(payload)) if mask else payload
    return bytes([first_byte]) + length + mask + masked


def deflated(*messages):
    """Later messages refer to earlier ones."""
    packer = zlib.compressobj(wbits=-15)
    return [(packer.compress(each) + packer.flush(zlib.Z_SYNC_FLUSH))[:-4] for each in messages]


def aes(key, block_of_16):
    library = ctypes.CDLL("libcrypto.so.3")
    schedule, out = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    library.AES_set_encrypt_key(key, 128, schedule)
    library.AES_encrypt(block_of_16, out, schedule)
    return int.from_bytes(out.raw, "big")


def gcm(key, nonce, header, plain):
    """NIST SP 800-38D."""
    blocks = range(2, 3 + len(plain) // 16)
    pad = b"".join(aes(key, nonce + struct.pack(">I", n)).to_bytes(16, "big") for n in blocks)
    sealed = bytes(a ^ b for a, b in zip(plain, pad, strict=False))
    hashed = b"".join(part + bytes(-len(part) % 16) for part in (header, sealed))
    hashed += struct.pack(">QQ", 8 * len(header), 8 * len(sealed))
    tag, subkey = 0, aes(key, bytes(16))
    for at in range(0, len(hashed), 16):
        factor, power, tag = tag ^ int.from_bytes(hashed[at : at + 16], "big"), subkey, 0
        for bit in range(127, -1, -1):
            tag ^= power * (factor >> bit & 1)
            power = power >> 1 ^ (0xE1 << 120) * (power & 1)
    return sealed + (tag ^ aes(key, nonce + b"\0\0\0\1")).to_bytes(16, "big")


QUIC_2, DRAFT_29 = 0x6B3343CF, 0xFF00001D
SALTS = {
    1: "38762cf7f55934b34d179ae6a4c80cadccbb7f0a",
    QUIC_2: "0dede3def700a6db819381be6e269dcbf9bd2ed9",
    DRAFT_29: "afbfec289993d24c9e9786f19c6111e04390a899",
}


def crypto_frame(offset, data):
    return struct.pack(">BIH", 6, 2 << 30 | offset, 1 << 14 | len(data)) + data


def initial(frames, number=0, version=1, sender="client", first_id=b"first-id"):
    """RFC 9001, section 5. `first_id` is the destination of the client's first packet."""

    def expand(secret, label, size):
        info = struct.pack(">H", size) + counted(1, b"tls13 " + label.encode()) + b"\0\1"
        return hmac.digest(secret, info, "sha256")[:size]

    shared = hmac.digest(bytes.fromhex(SALTS[version]), first_id, "sha256")
    secret, name = expand(shared, f"{sender} in", 32), "quicv2" if version == QUIC_2 else "quic"
    key, nonce, header_key = (
        expand(secret, f"{name} {label}", size)
        for label, size in (("key", 16), ("iv", 12), ("hp", 16))
    )
    frames = frames.ljust(1200 if sender == "client" else 20, b"\0")
    header = struct.pack(">BI", 0xD0 if version == QUIC_2 else 0xC0, version) + counted(1, first_id)
    header += struct.pack(">xxHB", 1 << 14 | len(frames) + 17, number)
    sealed = gcm(key, nonce[:-1] + bytes([nonce[-1] ^ number]), header, frames)
    mask = aes(header_key, sealed[3:19]).to_bytes(16, "big")
    return bytes([header[0] ^ mask[0] & 15]) + header[1:-1] + bytes([number ^ mask[1]]) + sealed


def google_hello(**tags):
    """Version Q046."""
    index, values = b"", b""
    for name, value in tags.items():
        values += value
        index += name.encode().ljust(4, b"\0") + struct.pack("<I", len(values))
    hello = b"CHLO" + struct.pack("<Hxx", len(tags)) + index + values
    return b"\xc3Q046\x50" + b"first-id" + b"\0\0\0\1" + bytes(12) + b"\xa0\1" + counted(2, hello)
