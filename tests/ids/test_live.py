"""Live capture, on a veth pair in network namespaces that live as long as the test."""

import contextlib
import json
import select
import signal
import subprocess
import sys
import threading

import pytest
from craft import Capture, datagram
from messages import get, ok
from recording import numbered

LINK = "ip link add near type veth peer name far && ip link set near up && ip link set far up"
SEND = """import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("far", 0))
for line in sys.stdin:
    for _ in range(int(sys.argv[1])):
        wire.send(bytes.fromhex(line))
"""
SERVE = """import socket
server = socket.create_server(("192.0.2.1", 80))
print(flush=True)
connection = server.accept()[0]
for line in connection.makefile("rb"):
    if line == b"\\r\\n":
        connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 4\\r\\n\\r\\npong")
"""
# It asks on one connection until it is told to stop, and says how often. The link ends with it.
ASK = """import select, socket, sys
print(flush=True)
sys.stdin.readline()
connection, count = socket.create_connection(("192.0.2.1", 80)), 0
while not select.select([sys.stdin], [], [], 0.002)[0]:
    connection.sendall(b"GET /%d. HTTP/1.1\\r\\n\\r\\n" % count)
    connection.recv(42, socket.MSG_WAITALL)
    count += 1
print(count, flush=True)
sys.stdin.read()
"""
RULES = numbered(
    'udp (content:"needle";)',
    'tcp (flow:established; content:"needle";)',
    'http (file.data; content:"unfinished";)',
)


def inside(process):
    return ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]


@contextlib.contextmanager
def started(*command):
    """Yields once the program has printed a line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


class Listener:
    def __init__(self, process):
        self.process = process

    def send(self, capture, times=1):
        enter = inside(self.process)
        frames = "".join(f"{frame.hex()}\n" for _, frame in capture.frames)
        subprocess.run(
            [*enter, sys.executable, "-c", SEND, str(times)], input=frames, text=True, check=True
        )
        capture.frames.clear()

    def next_event(self):
        assert select.select([self.process.stdout], [], [], 20)[0], "no alert came"
        return json.loads(self.process.stdout.readline())

    def next_sid(self):
        return self.next_event()["alert"]["signature_id"]

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        stdout, stderr = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return stdout, stderr.decode()


@pytest.fixture
def listener(command, tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c"]
    probe = subprocess.run([*isolated, LINK], capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"cannot make a veth pair in a namespace: {probe.stderr}")
    (tmp_path / "rules").write_text(RULES)
    start = [*isolated, f'{LINK} && exec "$@"', "sh", *command, "-i", "near", "--filter", "ip"]
    start += ["-S", tmp_path / "rules", "--threads", "2"]
    with subprocess.Popen(
        start, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        try:
            assert process.stderr.readline() == b"gillnet: listening on near\n"
            yield Listener(process)
        finally:
            process.kill()


def test_alerts_come_without_more_traffic(listener):
    capture = Capture()
    listener.send(capture.add(datagram(1, 9, b"needle")))
    assert listener.next_sid() == 1
    raw = capture.connect(2, 9)
    raw.put(0, 0, b"nee")
    raw.put(0, 3, b"dle")
    listener.send(capture)
    assert listener.next_sid() == 2
    web = capture.connect(3, 80)
    web.send(0, get("/"))
    web.send(1, ok(b"unfinished body")[:-3])
    listener.send(capture)
    assert listener.next_sid() == 3
    slow = capture.connect(4, 80)
    slow.send(0, get("/"))
    slow.send(1, ok(b"." * 30_000)[:-10_000])
    capture.add(datagram(1, 9, b"needle"))
    listener.send(capture)
    assert listener.next_sid() == 1
    slow.send(1, b"unfinished")
    listener.send(capture)
    assert listener.next_sid() == 3
    stdout, stderr = listener.interrupt()
    assert stdout == b"" and "alerts: 5, packets: 51," in stderr and "dropped" not in stderr


def test_reloading_under_traffic_loses_no_alert(listener, tmp_path):
    def send_needles():
        for _ in range(4):
            listener.send(Capture().add(datagram(1, 9, b"needle")), 500)

    sender = threading.Thread(target=send_needles)
    sender.start()
    for _ in range(4):
        assert listener.next_sid() == 1
        listener.process.send_signal(signal.SIGUSR2)
        assert [listener.next_sid() for _ in range(499)] == [1] * 499
    sender.join()
    stdout, stderr = listener.interrupt()
    assert stdout == b"" and "alerts: 2000, packets: 2000," in stderr
    assert "gillnet: reloaded" in stderr


def test_a_connection_between_two_namespaces_outlasts_reloads(listener, tmp_path):
    """Every response alerts, by a bit that only the connection's first request sets."""
    sensor = listener.process

    def reload(generation):
        fillers = [f'http (http.uri; content:"/absent{n}";)' for n in range(generation * 50)]
        lasting = [
            'http (http.uri; content:"/0."; flowbits:set,first; noalert;)',
            f'http (msg:"{generation}"; flowbits:isset,first; file.data; content:"pong";)',
        ]
        (tmp_path / "rules").write_text(numbered(*lasting, *fillers))
        sensor.send_signal(signal.SIGUSR2)

    def run(process, script):
        subprocess.run([*inside(process), "sh", "-ec", script], check=True)

    reload(0)
    assert b"reloaded" in sensor.stderr.readline()
    run(sensor, "ip address add 192.0.2.1/24 dev near")
    with (
        started(*inside(sensor), sys.executable, "-c", SERVE),
        started(*inside(sensor), "unshare", "--net", sys.executable, "-c", ASK) as client,
    ):
        run(sensor, f"ip link set far netns {client.pid}")
        run(client, "ip address add 192.0.2.2/24 dev far; ip link set far up")
        client.stdin.write(b"\n")
        events = [listener.next_event()]
        for generation in (1, 2, 3):
            reload(generation)
            while events[-1]["alert"]["signature"] != str(generation):
                events.append(listener.next_event())
        client.stdin.write(b"\n")
        count = int(client.stdout.readline())
        stdout, stderr = listener.interrupt()
    events += map(json.loads, stdout.splitlines())
    assert [event["http"]["url"] for event in events] == [f"/{n}." for n in range(count)]
    assert "dropped" not in stderr and {event["in_iface"] for event in events} == {"near"}


def test_drops_are_reported(listener):
    listener.process.send_signal(signal.SIGSTOP)
    listener.send(Capture().add(datagram(1, 9, bytes(1400))), 60_000)
    listener.process.send_signal(signal.SIGCONT)
    assert "packets dropped before they could be read" in listener.interrupt()[1]
