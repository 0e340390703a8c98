"""More of the traffic that the files in recorded/ are named for."""

import base64
import gzip
import struct

import web_messages as web
import windows_messages as windows
from craft import CLIENT, SERVER, Capture, datagram
from messages import (
    certificate,
    client_hello,
    counted,
    dns,
    extension,
    get,
    http,
    ok,
    server_flight,
    server_hello,
    tls_record,
)
from web_messages import block, crypto_frame, frame, initial, request, response, websocket
from windows_messages import SCHEDULER, SERVICES, bind, bind_ack, rpc_request, rpc_response

MASK = b"\1\2\3\4"


def exchange(capture, sport, dport, *messages):
    """Datagrams, from client and server in turn. An empty one is left out."""
    for turn, message in enumerate(messages):
        ends = (dport, sport, message, SERVER, CLIENT) if turn % 2 else (sport, dport, message)
        if message:
            capture.add(datagram(*ends))


def http2_turns():
    settings = frame(web.SETTINGS, 0, struct.pack(">HIHI", 1, 8192, 2, 0))
    first = block(
        ":method GET", ":scheme http", ":path /first?q=1", ":authority WWW.Example.com:81"
    )
    more = block("user-agent Net/2", "cookie a=1", "cookie b=2", "accept text/x", "referer /from")
    flags = web.END_STREAM | web.PADDED | web.HAS_PRIORITY
    opening = frame(
        web.HEADERS, 1, b"\2\0\0\0\0\x63" + web.hpack_number(4000, 5, 32) + first + b"\0\0", flags
    )
    packed = gzip.compress(b"a packed secret", mtime=0)
    return [
        web.PREFACE + settings + opening + frame(web.CONTINUATION, 1, more, web.END_HEADERS),
        frame(web.SETTINGS, 0)
        + web.head(1, ":status 200", "content-encoding gzip", "server Pike", "set-cookie c=3")
        + frame(web.DATA, 1, packed[:9])
        + frame(web.DATA, 1, packed[9:], web.END_STREAM),
        web.head(3, 4, 5, ":method POST", ":path /second")
        + frame(web.DATA, 3, b"\3posted text\0\0\0", web.PADDED | web.END_STREAM)
        + frame(web.WINDOW, 0, struct.pack(">I", 5000)),
        web.head(3, ":status 404", "content-type text/html")
        + frame(web.DATA, 3, b"not here")
        + web.head(3, "x-trailer late", ends=True),
        frame(web.GOAWAY, 0, struct.pack(">II", 0, 11)),
    ]


def websocket_turns():
    first, second = web.deflated(b"a squeezed phrase", b"again a squeezed phrase")
    return [
        *web.upgrade("websocket", "/chat", "Sec-WebSocket-Extensions: permessage-deflate"),
        websocket(0x01, b"masked be", MASK)
        + websocket(0x89, b"ping", MASK)
        + websocket(0x80, b"ginning", MASK),
        websocket(0xC1, first) + websocket(0xC1, second) + websocket(0x82, bytes(300) + b"long"),
    ]


def http2():
    capture = Capture().talk(1, 8080, *http2_turns())
    asking, agreeing = web.upgrade("h2c", "/upgraded", "HTTP2-Settings: AAMAAABk")
    answer = frame(web.SETTINGS, 0) + response(1, b"after the switch")
    capture.talk(
        2, 80, asking, agreeing + answer, web.PREFACE + request(3, "/later"), response(3, b".")
    )
    query = base64.urlsafe_b64encode(dns("in.path.example")).decode().rstrip("=")
    kind = "application/dns-message"
    asked = web.PREFACE + request(1, f"/dns-query?dns={query}", f"accept {kind}")
    found = dns("in.path.example", 1, 0x8180, ([("in.path.example", 1, bytes(4))], (), ()))
    capture.talk(3, 80, asked, response(1, found, f"content-type {kind}"))
    return capture.talk(4, 80, *websocket_turns())


def quic_hello(name):
    more = extension(43, b"\2\3\4") + extension(13, counted(2, b"\4\3\x08\4"))
    return client_hello(name, more=more)


def quic():
    capture = Capture()
    answer = crypto_frame(0, server_hello(more=extension(43, b"\3\4")))
    for port, version in enumerate((1, web.QUIC_2, web.DRAFT_29), 1):
        hello = quic_hello(f"site{port}.example")
        halves = crypto_frame(40, hello[40:]) + b"\1\0\0" + crypto_frame(0, hello[:40])
        reply = initial(b"\2\0\0\0\0" + answer, 0, version, "server")
        exchange(capture, port, 443, initial(halves, 0, version), reply, b"\x40" + bytes(40))
    hello = quic_hello("two.packets.example")
    exchange(
        capture,
        4,
        443,
        initial(crypto_frame(0, hello[:50])),
        b"",
        initial(crypto_frame(50, hello[50:]), 1),
    )
    exchange(capture, 5, 443, web.google_hello(PAD=b"--", SNI=b"old.example", UAID=b"Chrome/70"))
    return capture


def smb_turns(smb, blob):
    """The turns of a session that logs on, copies a file each way, and calls a service."""
    sent, fetched, pipe = b"A1", b"B2", b"C3"
    exchanges = [
        smb.negotiate(),
        smb.log_on(blob),
        smb.connect(r"\\server\Public"),
        smb.create("tool.exe", sent),
        smb.write(sent, 0, b"MZ written in"),
        smb.write(sent, 13, b" two parts" + bytes(2000)),
        smb.close(sent),
        smb.create("notes.txt", fetched),
        smb.read(fetched, 0, b"what was read"),
        smb.close(fetched),
        smb.connect(r"\\server\IPC$"),
        smb.create("svcctl", pipe),
        smb.write(pipe, 0, bind(SCHEDULER, SERVICES)),
        smb.read(pipe, 0, bind_ack(2, 0)),
        smb.transceive(
            pipe, rpc_request(2, 12, b"piped stub", 1), rpc_response(2, b"piped answer")
        ),
        smb.close(pipe),
    ]
    return [message for pair in exchanges for message in pair]


def rpc_turns(order="<"):
    stub = b"count" + struct.pack(order + "H", 258) + b" in two fragments"
    parts = (
        rpc_request(2, 7, part, 0, flags, order) for part, flags in ((stub[:15], 1), (stub[15:], 2))
    )
    return [
        bind(SCHEDULER, order=order),
        bind_ack(0),
        b"".join(parts),
        rpc_response(2, b"direct answer"),
    ]


def kerberos_turns():
    return [
        windows.kdc_request(10, "ann", "krbtgt/CORP"),
        windows.kdc_error(25, "krbtgt/CORP"),
        windows.kdc_request(12, "ann", "HTTP/web.corp"),
        windows.kdc_reply(13, "ann", "HTTP/web.corp", of_ticket=23),
    ]


def domain():
    capture = Capture()
    capture.talk(1, 445, *smb_turns(windows.Smb1(), windows.ntlmssp("OLD", "bob", "PC1")))
    capture.talk(2, 445, *smb_turns(windows.Smb2(), windows.ntlmssp("CORP", "ann", "PC2")))
    capture.talk(3, 135, *rpc_turns())
    capture.talk(4, 49152, *rpc_turns(">"))
    exchange(
        capture,
        5,
        135,
        windows.rpc_datagram(0, 3, b"in a datagram"),
        windows.rpc_datagram(2, 3, b"back"),
    )
    capture.talk(6, 88, *(counted(4, message) for message in kerberos_turns()))
    asked = windows.kdc_request(10, "cy", "krbtgt/CORP")
    exchange(capture, 7, 88, asked, windows.kdc_reply(11, "cy", "krbtgt/CORP", of_reply=23))
    return capture


def key_exchange(*lists):
    body = b"\4\x14" + bytes(16) + b"".join(counted(4, each.encode()) for each in [*lists, "", ""])
    return counted(4, body + bytes(9))


def fingerprints():
    flight = server_flight(
        certificate([("550403", "shop")], [("550403", "issuer")], "shop.example")
    )
    capture = Capture()
    capture.talk(1, 443, tls_record(quic_hello("shop.example")), tls_record(flight))
    capture.wait(400 * 10**6)
    capture.talk(3, 443, tls_record(client_hello("late.example")), tls_record(flight))
    offer = key_exchange("curve", "key", "aes-up", "aes-down", "mac-up", "mac-down", "none", "zlib")
    return capture.talk(2, 22, b"SSH-2.0-Client\r\n", b"SSH-2.0-Server\r\n", offer, offer)


def anomalies():
    capture = Capture()
    exchange(capture, 1, 53, dns("a.example", flags=0x0140), dns("a.example"))
    exchange(
        capture,
        2,
        53,
        dns("a.example"),
        b"",
        dns("a.example", flags=0x8180),
        b"",
        dns("a.example", flags=0x3900),
    )
    capture.talk(3, 80, http("GET / HTTP/1.1"), ok(), get("http://other.example/"), ok(), b"", ok())
    odd = frame(web.PRIORITY, 9, bytes(6)) + frame(web.DATA, 0, b"data")
    asked = request(1, "/", "host b.example") + request(3, "/", host="me@a.example")
    capture.talk(4, 80, web.PREFACE + asked + odd, response(1, b".") + response(3, b"."))
    hellos = tls_record(client_hello("a.example")), tls_record(server_hello())
    capture.talk(5, 443, *hellos, tls_record(b"\1\x40\0", 24))
    capture.talk(6, 443, *hellos, tls_record(b"\7\0\1x" + bytes(16), 24))
    capture.talk(7, 443, *hellos, tls_record(b"text", 99))
    good = initial(crypto_frame(0, quic_hello("a.example")))
    exchange(capture, 8, 443, good[:-1] + bytes([good[-1] ^ 1]))
    exchange(capture, 9, 443, initial(b"\6\0\x7f\xff"))
    asked = windows.kdc_request(10, "ann", "krbtgt/CORP")
    exchange(
        capture, 10, 88, asked, windows.kdc_reply(11, "ann", "krbtgt/CORP", of_reply=23), asked[:30]
    )
    smb = windows.Smb2()
    asked, answer = smb.negotiate()
    capture.talk(11, 445, asked, answer, smb.close(b"A1")[1], smb.close(b"A1")[0])
    return capture
