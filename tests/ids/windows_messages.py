"""Builds the messages of SMB, DCERPC and Kerberos."""

import struct
import uuid

from messages import counted, der

SERVICES, SCHEDULER = "367abb81-9844-35f1-ad32-98f038001003", "1ff70682-0a51-30e8-076d-740be8cee98b"
NDR = "8a885d04-1ceb-11c9-9fe8-08002b104860"


def wide(text):
    return text.encode("utf-16-le")


# ---- DCERPC. `order` is struct's. ----


def syntax(name, version, order):
    value = uuid.UUID(name)
    return (value.bytes_le if order == "<" else value.bytes) + struct.pack(order + "I", version)


def pdu(kind, call, body, flags=3, order="<"):
    start = bytes([5, 0, kind, flags, 16 * (order == "<"), 0, 0, 0])
    return start + struct.pack(order + "HHI", 16 + len(body), 0, call) + body


def bind(*names, call=1, order="<", flags=3):
    body = struct.pack(order + "HHIB3x", 4280, 4280, 0, len(names))
    for context, name in enumerate(names):
        body += (
            struct.pack(order + "HBx", context, 1) + syntax(name, 2, order) + syntax(NDR, 2, order)
        )
    return pdu(11, call, body, flags, order)


def bind_ack(*results, call=1):
    body = struct.pack("<HHIH4s2xB3x", 4280, 4280, 7, 4, b"135", len(results))
    return pdu(
        12, call, body + b"".join(struct.pack("<HH", r, 0) + syntax(NDR, 2, "<") for r in results)
    )


def rpc_request(call, operation, stub, context=0, flags=3, order="<"):
    body = struct.pack(order + "IHH", len(stub), context, operation) + stub
    return pdu(0, call, body, flags, order)


def rpc_response(call, stub):
    return pdu(2, call, struct.pack("<IHxx", len(stub), 0) + stub)


def rpc_datagram(kind, operation, stub, fragment=0, flags=0, call=1):
    start = bytes([4, kind, flags, 0, 16, 0, 0, 0]) + bytes(16) + uuid.UUID(SCHEDULER).bytes_le
    numbers = struct.pack("<IIIHHHHHxx", 0, 1, call, operation, 65535, 65535, len(stub), fragment)
    return start + b"activity".ljust(16) + numbers + stub


# ---- Kerberos ----


def sequence(*members):
    """Each member's tag is its place. None leaves one out."""
    return der(0x30, *(der(0xA0 + tag, each) for tag, each in enumerate(members) if each))


def integer(number):
    return der(2, bytes([number]))


def text(value):
    return der(0x1B, value.encode())


def principal(name):
    return sequence(integer(1), der(0x30, *map(text, name.split("/"))))


def sealed(encryption):
    return sequence(integer(encryption), None, der(4, bytes(32)))


REALM, TIME = text("CORP.EXAMPLE"), der(0x18, b"20370101000000Z")


def ticket(service, encryption):
    return der(0x61, sequence(integer(5), REALM, principal(service), sealed(encryption)))


def kdc_request(kind, client, service):
    names = principal(client), REALM, principal(service)
    body = sequence(der(3, bytes(5)), *names, None, TIME, None, integer(7), der(0x30, integer(18)))
    return der(0x60 + kind, sequence(None, integer(5), integer(kind), None, body))


def kdc_reply(kind, client, service, of_ticket=18, of_reply=18):
    rest = REALM, principal(client), ticket(service, of_ticket), sealed(of_reply)
    return der(0x60 + kind, sequence(integer(5), integer(kind), None, *rest))


def kdc_error(code, service):
    start = integer(5), integer(30), None, None, TIME, integer(1), integer(code)
    return der(0x7E, sequence(*start, None, None, REALM, principal(service)))


def kerberos_token(service):
    mechanism = der(6, bytes.fromhex("2a864886f712010202"))
    asked = sequence(integer(5), integer(14), der(3, bytes(5)), ticket(service, 18), sealed(18))
    token = der(0x60, mechanism, b"\1\0", der(0x6E, asked))
    spnego = der(6, bytes.fromhex("2b0601050502"))
    return der(0x60, spnego, der(0xA0, sequence(der(0x30, mechanism), None, der(4, token))))


def ntlmssp(domain, user, host):
    fields, names = b"", b""
    for name in map(wide, ("", "", domain, user, host, "key")):
        fields += struct.pack("<HHI", len(name), len(name), 72 + len(names))
        names += name
    flags_and_version = struct.pack("<IBBH3xB", 1 << 25 | 1, 10, 0, 19041, 15)
    token = b"NTLMSSP\0\3\0\0\0" + fields + flags_and_version + names
    return der(0xA1, sequence(None, None, der(4, token)))


# ---- SMB ----


class Smb2:
    """Each method gives a request and its response."""

    def __init__(self):
        self.number, self.tree = -1, 0

    def exchange(self, command, asked, answer):
        self.number += 1
        return tuple(
            counted(
                4,
                struct.pack(
                    "<4sH6xHHIIQ4xIQ16x",
                    b"\xfeSMB",
                    64,
                    command,
                    1,
                    flags,
                    0,
                    self.number,
                    self.tree,
                    9,
                )
                + body,
            )
            for flags, body in enumerate((asked, answer))
        )

    def negotiate(self):
        asked = struct.pack("<HH8x16s8xHH", 36, 2, b"client", 0x210, 0x302)
        return self.exchange(
            0, asked, struct.pack("<HHHH16s4I24x", 65, 1, 0x302, 0, b"server", 0, *[2**23] * 3)
        )

    def log_on(self, blob):
        return self.exchange(
            1, struct.pack("<H10xHH8x", 25, 88, len(blob)) + blob, struct.pack("<H6x", 9)
        )

    def connect(self, path):
        self.tree += 1
        asked = struct.pack("<HxxHH", 9, 72, len(wide(path))) + wide(path)
        return self.exchange(3, asked, struct.pack("<HB13x", 16, 1 + path.endswith("IPC$")))

    def create(self, name, file):
        asked = struct.pack("<H34xIIHH8x", 57, 5, 0, 120, len(wide(name))) + wide(name)
        return self.exchange(
            5, asked, struct.pack("<H6x4Q16x8x16s8x", 89, *[133 * 10**15] * 4, file)
        )

    def close(self, file):
        return self.exchange(6, struct.pack("<H6x16s", 24, file), struct.pack("<H58x", 60))

    def read(self, file, offset, data):
        asked = struct.pack("<HxxIQ16s17x", 49, len(data), offset, file)
        return self.exchange(8, asked, struct.pack("<HBxI8x", 17, 80, len(data)) + data)

    def write(self, file, offset, data):
        asked = struct.pack("<HHIQ16s16x", 49, 112, len(data), offset, file) + data
        return self.exchange(9, asked, struct.pack("<HxxI8x", 17, len(data)))

    def transceive(self, file, sent, received):
        asked = struct.pack("<HxxI16sII12xII4x", 57, 0x11C017, file, 120, len(sent), 4280, 1)
        answer = struct.pack("<HxxI16sIIII8x", 49, 0x11C017, file, 112, 0, 112, len(received))
        return self.exchange(11, asked + sent, answer + received)

    def rename(self, file, name):
        details = struct.pack("<16xI", len(wide(name))) + wide(name)
        asked = struct.pack("<HBBIH6x16s", 33, 1, 10, len(details), 96, file) + details
        return self.exchange(17, asked, b"\2\0")


def compound(*exchanges):
    """Joins SMB2's exchanges into one, in which each is related to the one before."""

    def join(messages):
        out = b""
        for place, message in enumerate(messages):
            body = bytearray(message[4:] + bytes(-(len(message) - 4) % 8))
            body[16] |= 4 * (place > 0)
            struct.pack_into("<I", body, 20, len(body) * (place + 1 < len(messages)))
            out += body
        return counted(4, out)

    return tuple(map(join, zip(*exchanges, strict=True)))


class Smb1:
    """The same for the first version, with text in ASCII."""

    LAST = b"\xff\0\0\0"

    def __init__(self):
        self.number, self.tree = 0, 0

    def exchange(self, command, *blocks):
        self.number += 1
        return tuple(
            counted(
                4,
                struct.pack(
                    "<4sB4xBH12x4H",
                    b"\xffSMB",
                    command,
                    flags,
                    0x4800,
                    self.tree,
                    1,
                    9,
                    self.number,
                )
                + bytes([len(words) // 2])
                + words
                + struct.pack("<H", len(data))
                + data,
            )
            for flags, (words, data) in zip((0, 128), blocks, strict=True)
        )

    def negotiate(self):
        words = struct.pack("<H17xI11x", 1, 1 << 31)
        return self.exchange(
            0x72, (b"", b"\2LANMAN2.1\0\2NT LM 0.12\0"), (words, b"server".ljust(16))
        )

    def log_on(self, blob):
        asked = self.LAST + struct.pack("<10xH8x", len(blob)), blob + b"Unix\0Samba\0"
        return self.exchange(0x73, asked, (self.LAST + bytes(4), b"Windows\0Manager\0"))

    def connect(self, path):
        self.tree += 1
        asked = self.LAST + b"\0\0\1\0", b"\0" + path.encode() + b"\0?????\0"
        return self.exchange(
            0x75, asked, (self.LAST + bytes(2), b"IPC\0\0" if path.endswith("IPC$") else b"A:\0\0")
        )

    def create(self, name, file):
        asked = self.LAST + struct.pack("<xH28xI9x", len(name), 5), name.encode() + b"\0"
        return self.exchange(0xA2, asked, (self.LAST + struct.pack("<x2s61x", file), b""))

    def close(self, file):
        return self.exchange(4, (file[:2] + bytes(4), b""), (b"", b""))

    def read(self, file, offset, data):
        asked = self.LAST + struct.pack("<2sIH8x", file, offset, len(data)), b""
        return self.exchange(
            0x2E, asked, (self.LAST + struct.pack("<6xHH10x", len(data), 60), b"\0" + data)
        )

    def write(self, file, offset, data):
        words = self.LAST + struct.pack("<2sI10xHH4x", file, offset, len(data), 64)
        return self.exchange(0x2F, (words, b"\0" + data), (self.LAST + bytes(8), b""))

    def transceive(self, file, sent, received):
        size = len(sent)
        words = struct.pack("<4H10x4HBxH2s", 0, size, 0, 4280, 0, 74, size, 74, 2, 0x26, file)
        size = len(received)
        answer = struct.pack("<10H", 0, size, 0, 0, 56, 0, size, 56, 0, 0), b"\0" + received
        return self.exchange(0x25, (words, b"\\PIPE\\\0" + sent), answer)
