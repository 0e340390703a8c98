"""The traffic for each file in recorded/, which has the name of its function."""

import base64
import gzip
import struct
import zlib

from craft import (
    ACK,
    CLIENT,
    CLIENT6,
    FIN,
    GRE,
    ICMP,
    ICMP6,
    PSH,
    RST,
    SERVER,
    SERVER6,
    SYN,
    TCP,
    UDP,
    URG,
    Capture,
    datagram,
    ethernet,
    fragments,
    icmp,
    ip,
    ipv6,
    tcp,
    udp,
)
from lookups import lookups as lookups
from messages import (
    certificate,
    chunked,
    client_hello,
    counted,
    dns,
    dns_name,
    extension,
    get,
    handshake,
    http,
    ok,
    server_flight,
    server_hello,
    tls_record,
)
from protocol_scenarios import anomalies, domain, fingerprints, http2, quic  # noqa: F401

BACKWARDS = {"src": SERVER, "dst": CLIENT}
SUBJECT = [("550406", "NL"), ("550408", "Utrecht"), ("550407", "Zeist"), ("55040a", "Nets, Ltd")]
SUBJECT += [("55040b", "Boats"), ("550403", "shop.example"), ("2a864886f70d010901", "a@b.example")]
ISSUER = [("550403", "Test CA"), ("550405", "12"), ("550409", "Quay 1"), ("550411", "3700")]
ISSUER += [("55040f", "Private"), ("550461", "odd")]
CERTIFICATE = certificate(SUBJECT, ISSUER, "www.shop.example")


def payloads():
    texts = [
        b"one two three two Four",
        b"ab..ab.cd..ab...ef",
        b"\x00\x04skipHERE\x05\x00tail!",
        b"size=0012;hex=1F;oct=017;abcdefghijklmnop",
        b"key: " + base64.b64encode(b"secret words") + b" end",
        bytes(range(256)),
        b'a;b"c\\d|e:f',
        b"line one\nLine two\n",
    ]
    return Capture().add(*(datagram(port, 9, text) for port, text in enumerate(texts, 1)))


def headers():
    capture = Capture()
    capture.add(
        datagram(1, 9, b"plain"), datagram(9, 1, b"answer", **BACKWARDS), datagram(1, 9, b"")
    )
    capture.add(datagram(2, 9, b"marked", ttl=3, ident=4660, tos=8, fragment=0x4000))
    capture.add(datagram(3, 9, b"routed", options=b"\7\7\4\0\0\0\0\0"))
    capture.add(datagram(4, 9, b"itself", dst=CLIENT))
    capture.add(datagram(5, 9, b"six", CLIENT6, SERVER6, ttl=3))
    capture.add(*fragments(datagram(6, 9, b"in two fragments, this one"), [16]))
    capture.frame(ethernet(datagram(7, 9, b"tagged"), vlans=(100, 200)))
    capture.add(ip(CLIENT, SERVER, ICMP, icmp(8, 0, 21, 5, b"ping")))
    capture.add(ip(SERVER, CLIENT, ICMP, icmp(0, 0, 21, 5, b"ping")))
    capture.add(ip("10.0.0.9", CLIENT, ICMP, icmp(3, 3, data=datagram(99, 9, b""))))
    capture.add(ip(CLIENT6, SERVER6, ICMP6, icmp(128, 0, 22, 6, b"ping")))
    capture.add(ip("10.0.0.7", SERVER, 89, bytes(24)))
    capture.add(ip(CLIENT, SERVER, TCP, tcp(8, 9, 77, 88, FIN | PSH | URG, window=512)))
    return capture.talk(10, 9, b"question", b"reply")


def web():
    capture = Capture()
    request = get(
        "/a/./b/../Index%20page.php?q=%41+b&r=%2541",
        "User-Agent: Tester/1.0 (X11)",
        "Accept: text/html",
        "Accept-Encoding: gzip",
        "Accept-Language: nl",
        "Referer: http://from.example/",
        "Cookie: id=abc",
        "Connection: keep-alive",
        "X-Spaced:   a  \t b",
        "X-Encoded: " + base64.b64encode(b"hidden text").decode(),
        host="WWW.Example.com:8080",
    )
    response = http(
        "HTTP/1.1 302 Moved Away",
        "Server: Boat/2",
        "Location: /elsewhere",
        "Set-Cookie: seen=1",
        "Content-Type: text/html",
        body=b"<html>moved</html>",
    )
    capture.talk(1, 8080, request, response)
    form = http("POST /form HTTP/1.0", "Content-Type: text/plain", body=b"user=a%20b+c&pass=x")
    packed_body = gzip.compress(b"inflated secret", mtime=0)
    coded = http("HTTP/1.1 200 OK", "Content-Encoding: gzip", "Transfer-Encoding: chunked")
    capture.talk(2, 80, form, coded + chunked(packed_body[:15], packed_body[15:]))
    capture.talk(3, 80, get("/first") + get("/second.exe"), ok(b"one") + ok(b"MZ two"))
    part = b'--B\r\nContent-Disposition: form-data; name="f"; filename="notes.txt"\r\n\r\n'
    kind = "Content-Type: multipart/form-data; boundary=B"
    capture.talk(
        4,
        80,
        http("POST /up HTTP/1.1", "Host: h", kind, body=part + b"uploaded\r\n--B--\r\n"),
        ok(),
    )
    bodies = [packed_body, zlib.compress(b"deflated secret"), bytes(b ^ 0x21 for b in b"masked")]
    for port, body in enumerate(bodies, 5):
        capture.talk(port, 80, http("PUT /raw HTTP/1.1", "Host: h", body=body), ok())
    capture.talk(8, 80, get("http://proxied.example/x//y\\z%2fw%u0041#top", "A: 1", "A: 2"), ok())
    capture.talk(
        9, 80, get("/large"), ok(b"." * 60_000 + b"deep inside" + b"." * 90_000 + b"too deep")
    )
    return capture


def codings():
    text = b"first " + b"".join(b"%d " % n**3 for n in range(300)) + b"last"
    bare = zlib.compress(text)[2:-4]

    def gzipped(flags, parts=b""):
        head = b"\x1f\x8b\x08" + bytes([flags]) + bytes(6) + parts
        head += struct.pack("<H", zlib.crc32(head) & 0xFFFF) if flags & 2 else b""
        return head + bare + struct.pack("<II", zlib.crc32(text), len(text))

    bodies = [
        ("gzip", gzipped(0)),
        ("x-gzip", gzipped(2)),
        ("gzip", gzipped(4, b"\0\0")),
        ("gzip", gzipped(8, b"name\0")),
        ("gzip", gzipped(30, b"\3\1" + bytes(259) + b"name\0comment\0")),
        ("gzip", gzipped(0)[:-8] + bytes(8)),
        ("gzip", gzipped(0)[:500]),
        ("gzip", gzip.compress(b"", mtime=0)),
        ("gzip", zlib.compress(text)),
        ("gzip", b"<html>" + text),
        ("deflate", bare),
        ("deflate", zlib.compress(text)),
        ("deflate", gzipped(0)),
        ("deflate", b"\0\0\0\xff\xff" * 100 + bare),
        ("gzip, gzip", gzip.compress(gzipped(0), mtime=0)),
        ("gzip", gzip.compress(text[:-4] * 30 + b"last", mtime=0)),
    ]
    capture = Capture()
    for port, (coding, body) in enumerate(bodies, 1):
        capture.talk(port, 80, get("/"), ok(body, f"Content-Encoding: {coding}"))
    return capture


def malformed():
    """Each request is odd in one way, and is followed by its response."""
    targets = ["/a%u0041%uff21%u0107%u12?%u0041%zz+#%41", "/a/../../b/./c/..", "/a/b/../", "../a"]
    targets += ["/a//..//b/%2e%2e/c%5c..%5cd", "/%c0%afx%c4%87%ef%bc%a1%e9z", "/a b c"]
    targets += ["http://U:p@HO.st.:81/p?q", "http://[::1]:80/x"]
    requests = [get(target) for target in targets] + [
        b"GET\t/tabs\tHTTP/1.1\nHost: a\nHost: b\nCookie: 1\ncookie: 2\n\n",
        b"GET /a HTTP/1.1\r\nA : b \r\n B\r\nnocolon\r\nA: 2\r\nUser\0-Agent: nul\r\n\r\n",
        b"GET /old\r\nHost: x/y\r\n\r\n",
        b"POST /a HTTP/1.1\r\nContent-Length: x3 y\r\n\r\nabcGET /next HTTP/1.1\r\n\r\n",
        b"POST /a HTTP/1.1\r\nContent-Length: 1\r\n\r\nexcess\r\nGET /next HTTP/1.1\r\n\r\n",
        b"POST /a HTTP/1.0\r\nTransfer-Encoding: x,Chunked\r\n\r\n 02 ;x\r\nabc\r\n1\nd\n0\r\n\r\n",
    ]
    requests.append(b"CONNECT / HTTP/1.1\r\nHost: x\r\n\r\n")
    responses = [
        b"HTTP/1.1  200  Spaced out \r\nA: b\rC: d\r\n E: f\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nexcess\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nunchunked\r\n",
        b"HTTP/1.1 200 OK\r\nServer: unfinished\r\n",
        b"no head at all\r\n",
    ]
    capture = Capture()
    talks = [(each, ok()) for each in requests] + [(get("/"), each) for each in responses]
    for port, messages in enumerate(talks, 1):
        capture.talk(port, 80, *messages)
    return capture


def names():
    capture = Capture()
    records = (
        [("www.Example.org", 5, dns_name("cdn.example.net"))],
        [("zone.example", 2, dns_name("ns.example"))],
        [("extra.example", 1, bytes(4))],
    )
    capture.add(datagram(1, 53, dns("www.Example.org")))
    capture.add(datagram(53, 1, dns("www.Example.org", 1, 0x8180, records), **BACKWARDS))
    capture.add(datagram(2, 53, dns("missing.test", 16)))
    capture.add(datagram(53, 2, dns("missing.test", 16, 0x8183), **BACKWARDS))
    capture.add(datagram(3, 53, dns("notify.test", 6, 0x2000)))
    queries = counted(2, dns("a.stream.test")) + counted(2, dns("b.stream.test"))
    return capture.talk(4, 53, queries, counted(2, dns("a.stream.test", flags=0x8180)))


def secure():
    capture = Capture()
    finish = tls_record(b"\1", 20) + tls_record(bytes(40))
    flight = server_flight(CERTIFICATE)
    capture.talk(
        1,
        8443,
        tls_record(client_hello("shop.example")),
        tls_record(flight[:100]) + tls_record(flight[100:]),
        tls_record(handshake(16, bytes(33))) + finish,
        finish,
        tls_record(b"first application data", 23),
        tls_record(b"more of it", 23),
        tls_record(b"." * 3000 + b"long after", 23),
    )
    old = tls_record(client_hello("old.example", b"\3\1")), tls_record(server_hello(b"\3\1"))
    capture.talk(2, 443, *old)
    hello = client_hello("new.example", more=extension(43, b"\2\3\4"))
    capture.talk(3, 443, tls_record(hello), tls_record(server_hello(more=extension(43, b"\3\4"))))
    brisk = capture.connect(5, 443)
    hellos = [tls_record(client_hello("brisk.example", b"\3\2")), tls_record(server_hello(b"\3\2"))]
    for turn, record in enumerate([*hellos, finish, finish, *[tls_record(b"sealed", 23)] * 5]):
        brisk.put(turn % 2, brisk.sent[turn % 2], record)
    return capture.talk(4, 2222, b"SSH-2.0-Client_1.2 note\r\n", b"SSH-1.99-Server_9\r\n")


def mail():
    message = (
        b"From: Ann <ann@a.example>\r\nTo: bob@b.example\r\nCc: cy@c.example\r\nSubject: Catch\r\n"
        b"MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=B\r\n\r\n--B\r\n"
        b"Content-Type: text/plain\r\n\r\nSee the file.\r\n--B\r\n"
        b'Content-Disposition: attachment; filename="catch.csv"\r\n'
        b"Content-Transfer-Encoding: base64\r\n\r\n"
        + base64.b64encode(b"herring,12")
        + b"\r\n--B--\r\n.\r\n"
    )
    greeting = [b"", b"220 mail ESMTP\r\n", b"EHLO boat.example\r\n", b"250 mail\r\n"]
    envelope = [
        b"MAIL FROM:<ann@a.example>\r\n",
        b"250 ok\r\n",
        b"RCPT TO:<bob@b.example>\r\n",
        b"250 ok\r\n",
    ]
    data = [b"DATA\r\n", b"354 go\r\n", message, b"250 sent\r\n", b"QUIT\r\n", b"221 bye\r\n"]
    capture = Capture().talk(1, 25, *greeting, *envelope, *data)
    hello = tls_record(client_hello("mail.example")), tls_record(server_hello())
    return capture.talk(2, 25, *greeting, b"STARTTLS\r\n", b"220 go\r\n", *hello)


def transfers():
    capture = Capture()
    control = capture.connect(1, 21)
    lines = [b"220 Welcome aboard", b"USER ann", b"331 Password", b"PASS x", b"230 In", b"PASV"]
    lines += [b"227 Entering Passive Mode (203,0,113,5,19,136)", b"RETR chart.pdf", b"150 Opening"]
    for turn, line in enumerate(lines, 1):
        control.send(turn % 2, line + b"\r\n")
    capture.talk(2, 5000, b"", b"%PDF soundings")
    control.send(1, b"226 Done\r\n")
    control.close()
    return capture


def streams():
    capture = Capture()
    split = capture.connect(1, 9)
    split.send(0, b"xx needle xx", size=3)
    split.close()
    shuffled = capture.connect(2, 9, isn=2**32 - 5)
    for offset, data in [(6, b"dle xx"), (0, b"xx "), (0, b"xx "), (3, b"nee")]:
        shuffled.put(0, offset, data)
    shuffled.close()
    overlapping = capture.connect(3, 9)
    for offset, data in [(3, b"needle"), (3, b"NOODLE"), (0, b"xx ")]:
        overlapping.put(0, offset, data)
    overlapping.close()
    gapped = capture.connect(4, 9)
    gapped.put(0, 0, b"before nee")
    gapped.put(0, 20, b"dle after")
    gapped.close()
    capture.talk(5, 9, b"first use").talk(5, 9, b"second use", isn=90_000)
    unopened = capture.connect(6, 9, handshake=False)
    unopened.send(0, b"xx needle xx", size=5)
    unopened.send(0, b"whole")
    unopened.send(1, b"back")
    reset = capture.connect(7, 9)
    reset.send(0, b"xx nee")
    capture.add(reset.packet(0, 2**30 + 9, flags=RST))
    reset.send(0, b"dle xx")
    capture.add(reset.packet(0, 12, flags=RST))
    return capture.talk(8, 9, b"xx needle xx", hosts=(CLIENT6, SERVER6))


def oddities():
    """In each connection a request and its response hold "needle", and come in some odd way."""
    capture = Capture()
    request, response = get("/needle", "User-Agent: needle"), ok(b"needle body")

    def finish(connection, sent=0):
        connection.send(0, request[sent:])
        connection.send(1, response)
        connection.close()

    for port, steps in enumerate(
        [
            [(0, -1, SYN), (1, -1, SYN), (0, -1, SYN | ACK), (1, 0, ACK)],
            [(0, -1, SYN), (1, -1, SYN | ACK)],
            [(0, -1, SYN), (1, -1, SYN | ACK), (1, 9999, SYN | ACK), (0, 0, ACK)],
            [(0, 777, SYN), (0, -1, SYN), (1, -1, SYN | ACK), (0, 0, ACK)],
        ],
        1,
    ):
        opened = capture.connect(port, 80, handshake=False)
        capture.add(*(opened.packet(side, offset, flags=flags) for side, offset, flags in steps))
        finish(opened)
    urgent = capture.connect(5, 80)
    urgent.send(0, request[:8])
    capture.add(urgent.packet(0, 8, b"X", ACK | PSH | URG, urgent=1))
    urgent.sent[0] += 1
    finish(urgent, 8)
    idle = capture.connect(6, 80)
    idle.send(0, request[:8])
    capture.add(idle.packet(0, 7, b"\0"))
    finish(idle, 8)

    tunnel, deflated = http("CONNECT h:80 HTTP/1.1", "Host: h"), zlib.compress(b"needle body")
    expecting = http("POST /needle HTTP/1.1", "Expect: 100-continue", "Content-Length: 6")
    conversations = [
        [request.replace(b"\r\n", b"\n"), response.replace(b"\r\n", b"\n")],
        [b"\r\n" + request, response],
        [get("/x/../%6eeedle", "User-Agent: a\r\n needle"), response],
        [request, ok(deflated, "Content-Encoding: deflate")],
        [request, ok(deflated[2:-4], "Content-Encoding: deflate")],
        [request, ok(b"needle, as plain as day", "Content-Encoding: gzip")],
        [request, b"HTTP/1.0 200 OK\r\n\r\nneedle body"],
        [request.replace(b"GET", b"HEAD"), response[:-11], request, response],
        [expecting, b"HTTP/1.1 100 Continue\r\n\r\n", b"needle", response],
        [tunnel, b"HTTP/1.1 200 OK\r\n\r\n", request, response],
        [tunnel, http("HTTP/1.1 403 No", body=b"x"), request, response, request, response],
        [tunnel, http("HTTP/1.1 407 Who", body=b"x"), request, response],
    ]
    for port, messages in enumerate(conversations, 11):
        capture.talk(port, 80, *messages)
    capture.talk(23, 80, request.replace(b"GET", b"UNSUBSCRIBE"), response)
    fast = capture.connect(24, 80, handshake=False)
    capture.add(fast.packet(0, -1, request, SYN, options=b"\x22\x0acookie!!\1\1"))  # Fast Open
    fast.sent[0] = len(request)
    capture.add(fast.packet(1, -1, flags=SYN | ACK), fast.packet(0, len(request)))
    finish(fast, len(request))
    return capture


def midstream():
    capture = streams()
    late = capture.connect(20, 80, handshake=False)
    late.send(1, ok(b"earlier"))
    late.send(0, get("/later"))
    late.send(1, ok(b"later"))
    late.close()
    return capture


def state():
    capture = Capture()
    for text in [b"login", b"fetch", b"fetch", b"logout", b"fetch"]:
        capture.add(datagram(1, 9, text))
        capture.wait(2)
    capture.add(datagram(2, 9, b"fetch"), datagram(3, 9, b"fetch", src="10.0.0.2"))
    for count in range(12):
        capture.add(datagram(4 + count % 2, 9, b"knock", dst=f"203.0.113.{count % 2 + 1}"))
        capture.wait(1.1)
    capture.add(datagram(6, 9, b"trusted knock"), datagram(6, 9, b"after"))
    capture.talk(7, 80, get("/trusted"), ok(b"knock"), get("/after"), ok(b"after"))
    capture.talk(8, 80, get("/login"), ok(b"welcome"), get("/again"), ok(b"welcome"))
    capture.wait(400)
    return capture.add(datagram(1, 9, b"late"))


def tunnels():
    def inner(port, **hosts):
        return datagram(port, 9, b"needle", **hosts)

    def outer(protocol, data):
        return ip("192.0.2.1", "192.0.2.2", protocol, data)

    six = {"src": CLIENT6, "dst": SERVER6}
    capture = Capture()
    capture.frame(ethernet(inner(1), vlans=(5,)))
    capture.frame(ethernet(b"\0\5\x81\0\0\6\x08\0" + inner(2), b"\x88\xa8"))
    capture.frame(ethernet(b"\x11\0\0\1" + counted(2, b"\0\x21" + inner(3)), b"\x88\x64"))
    capture.frame(ethernet(b"\0\1\0\x40\0\2\1\x40" + inner(4), b"\x88\x47"))
    capture.add(outer(GRE, b"\x20\0\x08\0KEY!" + inner(5)))
    erspan = b"\x10\x17" + bytes(6)
    capture.add(outer(GRE, b"\x10\0\x88\xbe" + bytes(4) + erspan + ethernet(inner(6))))
    capture.add(outer(UDP, udp(50, 4789, b"\x08\0\0\0\0\0\1\0" + ethernet(inner(7)))))
    capture.add(outer(UDP, udp(51, 6081, b"\0\0\x65\x58\0\0\1\0" + ethernet(inner(8)))))
    capture.add(outer(41, inner(9, **six)), ip(CLIENT6, SERVER6, 4, inner(10)))
    options = struct.pack("BB6x", 60, 0) + struct.pack("BB6x", UDP, 0)
    capture.add(ipv6(CLIENT6, SERVER6, 0, options + inner(11, **six)[40:]))
    for port, hosts in [(12, {}), (13, six)]:
        whole = datagram(port, 9, b"split needle in three parts", **hosts)
        capture.add(*reversed(fragments(whole, [16, 24])))
    capture.frame(ethernet(b"\x80\1\0\2\x81\0\0\7\x08\0" + inner(14), b"\x89\x26"))
    capture.frame(ethernet(b"\0\0\0\1" + ethernet(inner(15)), b"\x88\xe7", vlans=(5,)))
    capture.frame(ethernet(b"\0\0" + ethernet(inner(16)), b"\x89\x03"))
    capture.frame(ethernet(b"\x11\0\0\1" + counted(2, b"\0\x2f" + inner(17)), b"\x88\x64"))
    capture.add(outer(UDP, udp(6081, 52, b"\0\0\x65\x58\0\0\1\0" + ethernet(inner(18)))))
    capture.add(outer(UDP, udp(4789, 53000, b"\x08\0\0\0\0\0\1\0" + ethernet(inner(19)))))
    for port, header in [(20, 139), (21, 140)]:
        capture.add(ipv6(CLIENT6, SERVER6, header, options[8:] + inner(port, **six)[40:]))
    for index in b"SPI1", b"SPI1", b"SPI2":
        capture.add(outer(50, index + b"\0\0\0\1sealed"))
    capture.add(ip("192.0.2.2", "192.0.2.1", 50, b"SPI1\0\0\0\1sealed"))
    return capture


def demo():
    """examples/demo/traffic.pcap."""
    capture = Capture().add(datagram(40001, 53, dns("update.bad.example")))
    program = bytes.fromhex("1f8b0800000000000203f38d62a00000004959ce913e000000")
    download = capture.connect(40002, 8080)
    download.send(0, get("/files/%73etup.exe", "User-Agent: Dropper/1.0"), size=20)
    download.send(1, ok(program, "Content-Encoding: gzip"))
    download.close()
    capture.talk(40003, 443, tls_record(client_hello("c2.bad.example")), tls_record(server_hello()))
    shell = capture.connect(40004, 4444)
    shell.put(0, 8, b"ot) gid=0(root)\n")
    shell.put(0, 0, b"uid=0(ro")
    shell.close()
    return capture
