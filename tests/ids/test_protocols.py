"""HTTP/2, WebSocket, QUIC, SMB, DCERPC and Kerberos, where recorded/ cannot show it: however the
stream is cut, after gaps, at the limits, and where gillnet sees more than Suricata."""

import gzip
import struct

import protocol_scenarios as scenarios
import pytest
import web_messages as web
import windows_messages as windows
from craft import Capture
from messages import counted
from protocol_scenarios import MASK, exchange
from recording import numbered
from web_messages import PREFACE, crypto_frame, head, initial, request, response, websocket
from windows_messages import SCHEDULER, SERVICES, bind, bind_ack, rpc_request

PARSER_LIMIT = "a parser's limit"
FILE = b"A1"
SMB_RULES = [
    'smb (smb.share; content:"Public";)',
    'smb (smb.ntlmssp_user; content:"ann";)',
    'smb (file.name; content:"tool.exe"; file.data; content:"MZ written in two"; bsize:2023;)',
    'smb (file.data; content:"what was read";)',
    f'smb (dcerpc.iface:{SERVICES}; dcerpc.opnum:12; dcerpc.stub_data; content:"piped answer";)',
]
LOGON = windows.ntlmssp("CORP", "ann", "PC")
CONVERSATIONS = {
    "http2": (
        80,
        scenarios.http2_turns(),
        [
            'http (http.uri; content:"/first"; http.cookie; content:"a=1, b=2";)',
            'http (file.data; content:"a packed secret"; bsize:15;)',
            'http (http.user_agent; content:"Net/2"; http.request_body; content:"posted text";)',
            'http (http.response_header; content:"x-trailer: late";)',
            "http2 (http2.errorcode:ENHANCE_YOUR_CALM;)",
        ],
    ),
    "websocket": (
        80,
        scenarios.websocket_turns(),
        [
            'websocket (websocket.payload; content:"masked beginning"; bsize:16;)',
            'websocket (websocket.payload; content:"again a squeezed phrase";)',
            "websocket (websocket.payload; bsize:304;)",
        ],
    ),
    "smb1": (445, scenarios.smb_turns(windows.Smb1(), LOGON), SMB_RULES),
    "smb2": (445, scenarios.smb_turns(windows.Smb2(), LOGON), SMB_RULES),
    "dcerpc": (
        135,
        scenarios.rpc_turns(">"),
        [
            f'dcerpc (dcerpc.iface:{SCHEDULER},=2; dcerpc.stub_data; content:"in two fragments";)',
            'dcerpc (dcerpc.stub_data; content:"count"; byte_test:2,=,258,0,relative,dce;)',
        ],
    ),
    "krb5": (
        88,
        [counted(4, message) for message in scenarios.kerberos_turns()],
        ["krb5 (krb5_err_code:25;)", 'krb5 (krb5.sname; content:"web.corp";)'],
    ),
}


def talk(port, *turns):
    return Capture().talk(1, port, *turns)


def turns_of(*exchanges):
    return [message for pair in exchanges for message in pair]


def lossy(port, *pieces):
    """Each piece is a side and its bytes. Those in a list are sent, but not captured."""
    capture = Capture()
    connection = capture.connect(1, port)
    for side, data in pieces:
        if isinstance(data, list):
            connection.sent[side] += len(data[0])
            connection.acknowledge(1 - side)
        else:
            connection.send(side, data)
    connection.close()
    return capture


def fired(ids, capture, *rules, options=()):
    return sorted(ids(capture, numbered(*rules), *options).sids)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_the_cuts_in_the_stream_do_not_matter(ids, name):
    port, turns, rules = CONVERSATIONS[name]
    capture, sizes = Capture(), (1, 3, 16, 61, 259, 1400)
    for size in sizes:
        connection = capture.connect(size, port)
        for turn, message in enumerate(turns):
            connection.send(turn % 2, message, size)
        connection.close()
    run = ids(capture, numbered(*rules))
    assert sorted(run.sids) == sorted([*range(1, len(rules) + 1)] * len(sizes))
    assert run.count("could not be parsed") == 0


# ---- Gaps ----


def test_http2_reads_new_headers_after_losing_some(ids):
    capture = lossy(
        80,
        (0, PREFACE + request(1, "/one")),
        (0, [request(3, "/lost", "user-agent Lost")]),
        (0, request(5, "/three", "user-agent Kept")),
        (0, head(7, 4, 3, ":path /four", 1, 7, ends=True)),  # the last entry was lost
    )
    rules = [
        'http (http.uri; content:"/three";)',
        'http (http.uri; content:"/four"; http.user_agent; content:"Kept";)',
        'http (http.uri; content:"/four"; http.header_names; content:!"accept";)',
        'http (http.uri; content:"/one";)',
        'http (http.uri; content:"/four"; http.accept; absent;)',
    ]
    assert fired(ids, capture, *rules) == [1, 2, 4]


def test_http2_keeps_its_table_and_offsets_over_a_gap_in_a_body(ids):
    answer = response(1, b"start" + bytes(100) + b"end", "server Pike")
    capture = lossy(
        80,
        (0, PREFACE + request(1, "/") + request(3, "/")),
        (1, answer[:-53]),
        (1, [answer[-53:-3]]),
        (1, answer[-3:] + head(3, 0, ":status 404", ends=True)),
    )
    rules = [
        'http (file.data; content:"|1a|end"; offset:104; depth:4;)',
        'http (http.stat_code; content:"404"; http.server; content:"Pike";)',
    ]
    assert fired(ids, capture, *rules) == [1, 2]


@pytest.mark.parametrize("version", [windows.Smb1, windows.Smb2])
def test_smb_goes_on_after_gaps_in_and_between_messages(ids, version):
    smb = version()
    opening = turns_of(smb.negotiate(), smb.connect(r"\\s\Public"), smb.create("a.bin", FILE))
    first, second = smb.write(FILE, 0, b"start" + bytes(2000) + b"end")[0], smb.close(b"B2")[0]
    capture = lossy(
        445,
        *((turn % 2, message) for turn, message in enumerate(opening)),
        (0, first[:1000]),
        (0, [first[1000:-3]]),
        (0, first[-3:]),
        (0, [second[:20]]),
        (0, second[20:] + smb.write(FILE, 2008, b"more")[0] + smb.connect(r"\\s\Other")[0]),
    )
    rules = (
        'smb (file.data; content:"|1a|endmore"; offset:2004;)',
        'smb (smb.share; content:"Other";)',
    )
    assert fired(ids, capture, *rules) == [1, 2]


@pytest.mark.parametrize(
    ("port", "opening", "message", "rule"),
    [
        (
            135,
            [bind(SERVICES), bind_ack(0)],
            rpc_request(2, 9, bytes(40)),
            f"dcerpc (dcerpc.iface:{SERVICES};)",
        ),
        (
            88,
            [counted(4, each) for each in scenarios.kerberos_turns()[:2]],
            counted(4, scenarios.kerberos_turns()[2]),
            "krb5 (krb5_msg_type:12;)",
        ),
        (
            80,
            web.upgrade("websocket"),
            websocket(0x81, b"a text of some length", MASK),
            'websocket (websocket.payload; content:"some length";)',
        ),
    ],
    ids=["dcerpc", "krb5", "websocket"],
)
def test_the_next_message_is_found_after_a_gap(ids, port, opening, message, rule):
    pieces = *enumerate(opening), (0, [message[:10]]), (0, message[10:] + message + message)
    assert fired(ids, lossy(port, *pieces), rule) == [1, 1]


def test_smb_pairs_what_follows_a_lost_request(ids):
    smb = windows.Smb2()
    first, lost = smb.connect(r"\\s\Public"), smb.close(b"B2")
    later = turns_of(smb.create("a.bin", FILE), smb.read(FILE, 0, b"fetched"), smb.close(FILE))
    pieces = *enumerate(first), (0, [lost[0]]), (1, lost[1])
    capture = lossy(445, *pieces, *((turn % 2, message) for turn, message in enumerate(later)))
    assert fired(
        ids, capture, 'smb (file.name; content:"a.bin"; file.data; content:"fetched";)'
    ) == [1]


# ---- What Suricata does not see ----


def test_http2_has_its_path_normalised_too(ids):
    rules = (f'http (http.uri; content:"{path}";)' for path in ("/a/../%73etup", "/setup"))
    assert fired(ids, talk(80, PREFACE + request(1, "/a/../%73etup")), *rules) == [1, 2]


def test_quic_on_another_port_and_after_a_retry(ids):
    capture = Capture()
    hello = crypto_frame(0, scenarios.quic_hello("first.example"))
    again = crypto_frame(0, scenarios.quic_hello("again.example"))
    retry = b"\xf0\0\0\0\1\0\x08other-id" + bytes(20)
    exchange(capture, 1, 8853, initial(hello), retry, initial(again, 1, first_id=b"other-id"))
    rules = (f'quic (quic.sni; content:"{name}";)' for name in ("first", "again"))
    assert fired(ids, capture, *rules) == [1, 2]


def test_dcerpc_datagrams_in_any_order(ids):
    parts = [(2, 6, b"three"), (0, 4, b"one "), (0, 4, b"one "), (1, 4, b"two ")]
    capture = Capture()
    for number, flags, stub in parts:
        exchange(capture, 1, 135, windows.rpc_datagram(0, 3, stub, number, flags))
    call = f"dcerpc.iface:{SCHEDULER}; dcerpc.opnum:3;"
    rule = f'dcerpc ({call} dcerpc.stub_data; content:"one two three"; bsize:13;)'
    assert fired(ids, capture, rule) == [1]


def test_a_refused_interface_does_not_hide_the_accepted_one(ids):
    turns = bind(SERVICES), bind_ack(0), bind(SCHEDULER, call=2), bind_ack(2, call=2)
    rules = (f"dcerpc (dcerpc.iface:{name};)" for name in (SERVICES, SCHEDULER))
    assert fired(ids, talk(135, *turns, rpc_request(3, 1, b"")), *rules) == [1]


def test_smb_files_out_of_order_overwritten_and_compounded(ids):
    smb, same = windows.Smb2(), b"\xff" * 16
    turns = turns_of(
        smb.connect(r"\\s\Public"),
        smb.create("naïve 🐟.txt", FILE),
        smb.write(FILE, 5, b"second"),
        smb.write(FILE, 0, b"first"),
        smb.write(FILE, 0, b"cover"),
        smb.close(FILE),
        windows.compound(smb.create("up.bin", b"B2"), smb.write(same, 0, b"sent"), smb.close(same)),
        windows.compound(smb.create("down.bin", b"C3"), smb.read(same, 0, b"got"), smb.close(same)),
    )
    files = ("naïve 🐟", "firstsecond"), ("naïve", "cover"), ("up.bin", "sent"), ("down.bin", "got")
    rules = [
        f'smb (file.name; content:"{a}"; file.data; content:"{b}"; startswith;)' for a, b in files
    ]
    rules.append("smb (app-layer-event:smb.file_overlap;)")
    assert fired(ids, talk(445, *turns), *rules) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("version", [windows.Smb1, windows.Smb2])
def test_smb_is_joined_at_a_response(ids, version):
    smb, capture = version(), Capture()
    connection = capture.connect(1, 445, handshake=False)
    for turn, message in enumerate([smb.close(FILE)[1], *smb.connect(r"\\s\Late")], 1):
        connection.send(turn % 2, message)
    assert fired(ids, capture, 'smb (smb.share; content:"Late";)', options=["--midstream"]) == [1]


def test_smb_has_no_stream_depth(ids):
    smb = windows.Smb2()
    turns = turns_of(smb.write(FILE, 0, bytes(9000)), smb.write(b"B2", 0, b"deep down"))
    rule = 'smb (file.data; content:"deep down";)'
    assert fired(ids, talk(445, *turns), rule, options=["--stream-depth", "4096"]) == [1]


def test_anomalies_that_end_suricatas_parsing(ids):
    ports = {
        "dns.not_request": 2,
        "tls.invalid_record_type": 7,
        "quic.failed_decrypt": 8,
        "quic.error_on_data": 9,
        "krb5.malformed_data": 10,
        "smb.response_to_server": 11,
        "smb.request_to_client": 445,
    }
    run = ids(scenarios.anomalies(), numbered(*(f"ip (app-layer-event:{name};)" for name in ports)))
    found = sorted(zip(run.sids, (event["src_port"] for event in run.events), strict=True))
    assert found == list(enumerate(ports.values(), 1))


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("app-layer-event:http.no_such_thing", "the event 'http.no_such_thing' is not supported"),
        ("dcerpc.iface:367abb81-9844", "is not a UUID"),
        ("dcerpc.opnum:9-3", "3 is not from 9"),
        ("http2.settings:SETTINGS_COLOUR=1", "is not one of"),
        ("tls_cert_notafter:>2030-13-01", "13 is not from 1 to 12"),
        ("krb5.ticket_encryption:rot13", "is not a number"),
    ],
)
def test_bad_values_are_refused(ids, option, reason):
    assert reason in ids(b"", numbered(f"ip ({option};)"), "--check", status=2).stdout.decode()


# ---- Events. The values are those that Suricata 8.0.9 writes for the same traffic. ----


def records(ids, capture, kind, port):
    events = ids(capture, None, "--events", kind).events
    return [event[kind] for event in events if port in (event["src_port"], event["dest_port"])]


def test_smb_events(ids):
    found = records(ids, scenarios.domain(), "smb", 2)
    names = "NEGOTIATE_PROTOCOL SESSION_SETUP TREE_CONNECT CREATE WRITE CLOSE CREATE READ CLOSE"
    names += " TREE_CONNECT CREATE WRITE IOCTL CLOSE"
    assert [each["command"] for each in found] == [f"SMB2_COMMAND_{name}" for name in names.split()]
    assert (found[0]["dialect"], found[0]["client_dialects"]) == ("3.02", ["2.10", "3.02"])
    user = {"domain": "CORP", "user": "ann", "host": "PC2", "version": "10.0 build 19041 rev 15"}
    assert found[1]["ntlmssp"] == user
    assert (found[3]["disposition"], found[3]["created"]) == ("FILE_OVERWRITE_IF", 1655526400)
    assert (found[7]["filename"], found[7]["share"]) == ("notes.txt", r"\\server\Public")
    assert found[12]["dcerpc"] == {
        "request": "REQUEST",
        "response": "RESPONSE",
        "opnum": 12,
        "req": {"frag_cnt": 1, "stub_data_size": 10},
        "res": {"frag_cnt": 1, "stub_data_size": 12},
        "interfaces": [{"uuid": SERVICES, "version": "2.0"}],
        "call_id": 2,
    }


def test_smb_events_of_a_ticket_and_a_renaming(ids):
    smb = windows.Smb2()
    logon = smb.log_on(windows.kerberos_token("cifs/files"))
    turns = turns_of(logon, smb.create("old", FILE), smb.rename(FILE, "new"))
    found = records(ids, talk(445, *turns), "smb", 1)
    assert found[0]["kerberos"] == {"realm": "CORP.EXAMPLE", "snames": ["cifs", "files"]}
    assert found[2]["rename"] == {"from": "old", "to": "new"}


def test_kerberos_events(ids):
    found = records(ids, scenarios.domain(), "krb5", 6)
    assert (found[1]["failed_request"], found[1]["error_code"]) == (
        "KRB_AS_REQ",
        "KDC_ERR_PREAUTH_REQUIRED",
    )
    assert found[3] == {
        "msg_type": "KRB_TGS_REP",
        "cname": "ann",
        "realm": "CORP.EXAMPLE",
        "sname": "HTTP/web.corp",
        "encryption": "aes256-cts-hmac-sha1-96",
        "weak_encryption": False,
        "ticket_encryption": "rc4-hmac",
        "ticket_weak_encryption": True,
    }


def test_quic_events(ids):
    hello, answer = records(ids, scenarios.quic(), "quic", 2)
    assert (hello["version"], hello["sni"]) == ("v2", "site2.example")
    assert hello["ja4"] == "q13d0206h2_08dfa304a768_fb71836bce29"
    assert {"name": "alpn", "type": 16, "values": ["h2", "http/1.1"]} in hello["extensions"]
    assert answer["ja3s"] == {
        "hash": "1297a565e7e03258c35c4bb9d2c36d37",
        "string": "771,49199,65281-43",
    }


def test_http2_events(ids):
    found = records(ids, scenarios.http2(), "http", 1)
    second = next(each for each in found if each["http2"]["stream_id"] == 3)
    main = [second[key] for key in ("version", "hostname", "url", "http_method", "status")]
    assert main == ["2", "WWW.Example.com:81", "/second", "POST", 404]
    assert second["response_headers"][-1] == {"name": "x-trailer", "value": "late"}
    assert found[-1]["http2"] == {"stream_id": 0, "request": {"error_code": "ENHANCEYOURCALM"}}


# ---- Limits: each is counted, and what follows it is still seen ----


def many_streams():
    opened = b"".join(head(2 * n + 1, ":method POST") for n in range(1001))
    return talk(80, PREFACE + opened + request(9999, "/last")), 'http (http.uri; content:"/last";)'


def many_calls():
    calls = b"".join(rpc_request(n, 1, b"") for n in range(300))
    return talk(135, calls + rpc_request(999, 2, b"")), "dcerpc (dcerpc.opnum:2;)"


def many_requests():
    smb = windows.Smb2()
    reads = b"".join(smb.read(FILE, 0, b"")[0] for _ in range(800))
    return talk(445, reads + smb.connect(r"\\s\Last")[0]), 'smb (smb.share; content:"Last";)'


def sparse_files():
    """A few bytes at the end of each would take 90 MB."""
    smb = windows.Smb2()
    writes = b"".join(smb.write(struct.pack("<H", n), 100_000, b"x")[0] for n in range(900))
    rule = 'smb (smb.share; content:"Last";)', 'smb (file.data; content:"absent";)'
    return talk(445, writes + smb.connect(r"\\s\Last")[0]), *rule


def long_kerberos_message():
    asked = counted(4, scenarios.kerberos_turns()[0])
    return talk(
        88, asked + counted(4, bytes(300_000)) + counted(4, scenarios.kerberos_turns()[2])
    ), "krb5 (krb5_msg_type:12;)"


def far_crypto_frame():
    capture = Capture()
    frames = crypto_frame(10**6, b"far") + crypto_frame(0, scenarios.quic_hello("a.example"))
    exchange(capture, 1, 443, initial(frames))
    return (
        capture,
        'quic (app-layer-event:quic.crypto_frag_too_long; quic.sni; content:"a.example";)',
    )


@pytest.mark.parametrize(
    "case",
    [
        many_streams,
        many_calls,
        many_requests,
        sparse_files,
        long_kerberos_message,
        far_crypto_frame,
    ],
)
def test_a_parsers_limit_is_counted(ids, case):
    capture, *rules = case()
    run = ids(capture, numbered(*rules), status=2)
    assert run.count(PARSER_LIMIT) > 0
    assert run.sids == [1]


def test_headers_that_swell_are_cut(ids):
    swelling = b"".join(head(2 * n + 3, *[0] * 100, ends=True) for n in range(900))
    sent = PREFACE + head(1, ":path /first", "big " + "x" * 3900, ends=True) + swelling
    capture = Capture()
    connection = capture.connect(1, 80)
    for at in range(0, len(sent), 1400):  # unacknowledged, so that all is parsed at once
        connection.put(0, at, sent[at : at + 1400])
    rules = (
        'http (http.uri; content:"/first";)',
        'http (flow:to_server; http.header.raw; content:"absent";)',
    )
    run = ids(capture, numbered(*rules), status=2, limit="-v 1000000")
    assert run.sids == [1]
    assert run.count("HTTP heads cut") > 0 and run.count(PARSER_LIMIT) > 0


def test_bodies_that_swell_stop_at_the_body_limit(ids):
    text = b"front" + bytes(10**7)
    capture = talk(
        80, PREFACE + request(1, "/"), response(1, gzip.compress(text), "content-encoding gzip")
    )
    capture.talk(
        2,
        80,
        *web.upgrade("websocket"),
        websocket(0xC2, web.deflated(text)[0], MASK) + websocket(0x81, b"front", MASK),
    )
    rules = 'http (file.data; content:"front";)', 'websocket (websocket.payload; content:"front";)'
    run = ids(capture, numbered(*rules))
    assert sorted(run.sids) == [1, 2, 2]
    assert run.count("bodies cut") == 2
