"""Traffic for recorded/lookups.txt, whose rules name the files in recorded/sets."""

import struct

from craft import CLIENT, CLIENT6, ICMP, ICMP6, SERVER, SERVER6, Capture, datagram, icmp, ip
from messages import der, dns, get, http, ok


def spoiled(packet, at):
    return packet[:at] + bytes([packet[at] ^ 1]) + packet[at + 1 :]


def lookups():
    capture = Capture()
    for port, name in enumerate(["bad.example", "a.evil.example", "new.example", "new.example"], 1):
        capture.add(datagram(port, 53, dns(name)))
    capture.add(datagram(5, 9, b"six", CLIENT6, SERVER6), datagram(6, 9, b"x", dst="203.0.113.77"))
    capture.talk(7, 80, get("/a.exe"), ok(b"MZ malware", "Content-Type: text/xml"))
    post = http("POST /b HTTP/1.1", "Host: b", "Content-Type: text/json", body=b"{}")
    capture.talk(8, 80, post, ok(b"harmless" * 300, "Content-Type: text/xml"))
    values = [der(0x30, der(4, bytes(300))), der(3, b"\x11\0"), der(9, b"\1" + bytes(299))]
    for port, value in enumerate([*values, der(0x30, der(2, b"\1"))], 10):
        capture.add(datagram(port, 9, b"BER " + value))
    for port, host in enumerate([b"10,0,0,1", b"10,0,0,9"], 14):
        capture.talk(
            port, 21, b"USER a\r\n", b"230 In\r\n", b"PORT %s,4,1\r\n" % host, b"200 OK\r\n"
        )
    capture.add(datagram(16, 111, struct.pack(">6I", 1, 0, 2, 100000, 2, 3)))
    capture.add(
        ip(CLIENT6, SERVER6, ICMP6, icmp(2, seq=1280, data=datagram(1, 1, b"", SERVER6, CLIENT6)))
    )
    four, six = ("10.0.0.2", SERVER), ("2001:db8::2", SERVER6)
    for hosts, kind, echo in [(four, ICMP, 8), (six, ICMP6, 128)]:
        connection = capture.connect(18, 9, hosts=hosts, handshake=False)
        for packet in [
            ip(*hosts, kind, icmp(echo, data=b"sum")),
            datagram(17, 9, b"sum", *hosts),
            connection.packet(0, 0, b"sum"),
        ]:
            capture.add(packet, spoiled(packet, len(packet) - 1))
    return capture.add(spoiled(datagram(19, 9, b"ip", CLIENT, SERVER), 10))
