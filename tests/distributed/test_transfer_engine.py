"""The transfer engine between processes. Its refusals are in tests/cpp/abi."""

import contextlib
import mmap
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from tests.runtime.processes import Process
from tests.runtime.programs import C_INTERFACE, ON_DEVICE, TORCH

BAD_ARGUMENT, TIMEOUT, NOT_CONNECTED, FAILED = 103900, 103901, 103902, 503900
READ, WRITE = 0, 1
PATIENT = 60_000

# hixl::Hixl by its mangled names, with libstdc++'s layouts of an empty map and of a vector.
ENGINE = """
from ctypes import addressof, c_uint64
hixl, engine = ctypes.CDLL("libcann_hixl.so"), c_void_p()
hixl._ZN4hixl4HixlC1Ev(byref(engine))
STRING, RANGES = "RKN2ge12AscendStringE", "NS_10TransferOpERKSt6vectorINS_14TransferOpDescESaIS7_EE"

def call(method, signature, *arguments):
    function = hixl[f"_ZN4hixl4Hixl{len(method)}{method}E{signature}"]
    return function(byref(engine), *arguments)

def words(*values):
    return (c_uint64 * len(values))(*values)

def string(text):
    result = words(0, 0)
    hixl._ZN2ge12AscendStringC1EPKc(result, text.encode())
    return result

def initialize(name):
    empty = words(*[0] * 6)
    empty[3] = empty[4] = addressof(empty) + 8
    options = "RKSt3mapIS2_S2_St4lessIS2_ESaISt4pairIS3_S2_EEE"
    ok(call("Initialize", STRING + options, string(name), empty))

def register(address, size):
    description = words(address, size, *[0] * 16)
    ok(call("RegisterMem", "RKNS_7MemDescENS_7MemTypeERPv", description, 0, byref(c_void_p())))
    return address

def connect(peer, timeout):
    return call("Connect", STRING + "i", string(peer), timeout)

def vector(*fields):
    global listed
    listed = words(*fields)
    return words(addressof(listed), *[addressof(listed) + 8 * len(fields)] * 2)

def transfer(peer, operation, local, remote, size, timeout):
    ranges = vector(local, remote, size)
    return call("TransferSync", STRING + RANGES + "i", string(peer), operation, ranges, timeout)

def start(peer, operation, local, remote, size):
    signature, request = STRING + RANGES + "RKNS_12TransferArgsERPv", c_void_p()
    ranges, arguments = vector(local, remote, size), words(*[0] * 16)
    ok(call("TransferAsync", signature, string(peer), operation, ranges, arguments, byref(request)))
    return request

def poll(request):
    status = ctypes.c_int()
    code = call("GetTransferStatus", "RKPvRNS_14TransferStatusE", byref(request), byref(status))
    return code, status.value

def contents():
    ok(acl.aclrtMemcpy(pinned, SIZE, memory, SIZE, D2H))
    return set(ctypes.string_at(pinned, 64))
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Pair:
    """A server and a connected client, each with 64 registered bytes at `memory`."""

    def __init__(self, server, client):
        self.server, self.client, self.port = server, client, free_port()
        self.name = f"127.0.0.1:{self.port}"
        self.remote = server(f"initialize({self.name!r}); register(memory.value, 64)")
        client("initialize('127.0.0.1'); register(memory.value, 64)")
        assert client(f"connect({self.name!r}, {PATIENT})") == 0

    def arguments(self, operation):
        return f"{self.name!r}, {operation}, memory.value, {self.remote}, 64"

    def transfer(self, operation, timeout=PATIENT):
        return self.client(f"transfer({self.arguments(operation)}, {timeout})")


@contextlib.contextmanager
def engines(*server_preludes, apart=False, **settings):
    """Processes with different values of HCCL_IF_IP count as being on different hosts."""
    preludes = (C_INTERFACE, ON_DEVICE, ENGINE)
    hosts = [{"HCCL_IF_IP": f"127.0.0.{host}"} if apart else {} for host in (1, 2)]
    with (
        Process(*server_preludes, *preludes, **settings, **hosts[0]) as server,
        Process(*preludes, **settings, **hosts[1]) as client,
    ):
        yield Pair(server, client)


@pytest.fixture(params=[False, True], ids=["one host", "two hosts"])
def pair(request):
    with engines(apart=request.param) as both:
        yield both


on_one_host = pytest.mark.parametrize("pair", [False], indirect=True, ids=["one host"])
on_two_hosts = pytest.mark.parametrize("pair", [True], indirect=True, ids=["two hosts"])


def stop(process):
    os.kill(process.pid, signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


def sockets_of(process, table):
    """The process's rows of a table in /proc/net."""
    own = {link.readlink().name for link in Path(f"/proc/{process.pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net", table).read_text().splitlines()[1:]]
    return [row for row in rows if f"socket:[{row[6 if table == 'unix' else 9]}]" in own]


def doors_of(process):
    listening = "00010000"
    return [row[7] for row in sockets_of(process, "unix") if row[3] == listening]


@pytest.mark.parametrize("settings", [{}, {"UNCANNY_CHECK": 1}], ids=["plain", "checked"])
def test_a_client_writes_and_reads_memory_that_its_owner_never_wrote(settings):
    with engines(**settings) as pair:
        pair.client("ok(acl.aclrtMemset(memory, SIZE, 3, SIZE))")
        assert pair.transfer(WRITE) == 0
        assert pair.server("contents()") == {3}
        pair.server("ok(acl.aclrtMemset(memory, SIZE, 4, SIZE))")
        assert pair.transfer(READ) == 0
        assert pair.client("contents()") == {4}
        for process in (pair.server, pair.client):
            assert process("acl.uncanny_count_findings()") == 0


def test_a_remote_write_leaves_no_stale_weights(capfd):
    with engines(TORCH, UNCANNY_LOG="info") as pair:
        size = 256 * 256 * 4
        products = "{(rows @ weights).cpu().unique().item() for _ in range(4)}"
        remote = pair.server(f"""
            weights, rows = torch.ones(256, 256).npu(), torch.ones(64, 256).npu()
            register(weights.data_ptr(), {size})
        """)
        assert pair.server(products) == {256}
        assert "rearranged weights" in capfd.readouterr().err
        pair.client(f"""
            twos, size = (ctypes.c_float * 65536)(*[2] * 65536), c_size_t({size})
            source = new(acl.aclrtMalloc, size, 0)
            ok(acl.aclrtMemcpy(source, size, twos, size, H2D))
            register(source.value, {size})
            ok(transfer({pair.name!r}, {WRITE}, source.value, {remote}, {size}, {PATIENT}))
        """)
        assert pair.server(products) == {512}


@on_one_host
def test_an_engine_listens_only_under_its_name(pair):
    assert len(doors_of(pair.server)) == 1
    assert doors_of(pair.client) == []
    assert sockets_of(pair.server, "tcp") == sockets_of(pair.client, "tcp") == []
    assert pair.client(f"connect('127.0.0.2:{pair.port}', 5)") == TIMEOUT
    with socket.socket() as probe, pytest.raises(OSError, match="in use"):
        probe.bind(("127.0.0.1", pair.port))


@on_two_hosts
def test_an_engine_listens_for_other_hosts_only_at_its_name(pair):
    listening, connected, own = "0A", "01", f"0100007F:{pair.port:04X}"
    rows = sockets_of(pair.server, "tcp") + sockets_of(pair.server, "tcp6")
    assert sorted((row[3], row[1]) for row in rows) == [(connected, own), (listening, own)]
    assert [row[3] for row in sockets_of(pair.client, "tcp")] == [connected]
    assert pair.client(f"connect('127.0.0.2:{pair.port}', 5)") == TIMEOUT


@on_two_hosts
def test_a_large_transfer_between_hosts_survives_a_timeout_in_its_midst(pair):
    size = (9 << 20) + 5
    allocate = f"""
        import random, zlib
        size, data = c_size_t({size}), ctypes.create_string_buffer({size})
        big = new(acl.aclrtMalloc, size, 0)
        def fill(seed):
            ok(acl.aclrtMemcpy(big, size, random.Random(seed).randbytes(size.value), size, H2D))
        def digest():
            ok(acl.aclrtMemcpy(data, size, big, size, D2H))
            return zlib.crc32(data)
        register(big.value, {size})
    """
    remote, _ = pair.server(allocate), pair.client(allocate)

    def transfer(operation, timeout=PATIENT, start=remote):
        return pair.client(
            f"transfer({pair.name!r}, {operation}, big.value, {start}, {size}, {timeout})"
        )

    written = pair.client("fill(1); digest()")
    stop(pair.server)
    whole_window = f"transfer({pair.name!r}, {WRITE}, big.value, {remote}, 4 << 20, 30)"
    assert pair.client(whole_window) == TIMEOUT
    os.kill(pair.server.pid, signal.SIGCONT)
    assert transfer(WRITE) == 0
    assert pair.server("digest()") == written
    read = pair.server("fill(2); digest()")
    assert transfer(WRITE, start=remote + 1) == BAD_ARGUMENT
    assert transfer(READ) == 0
    assert pair.client("digest()") == read != written


@on_two_hosts
def test_a_peer_on_another_host_reaches_only_registered_memory(pair):
    mark, read, reply_bytes = 0x554E43414E4E5901, 1, 1024
    pair.server("ok(acl.aclrtMemset(memory, SIZE, 7, SIZE))")

    def answer(stream):
        _, _, _, cargo = struct.unpack("4Q", stream.read(32))
        return stream.read(reply_bytes), stream.read(cargo)

    def visit(header, address, size):
        with socket.create_connection(("127.0.0.1", pair.port), 60) as link:
            stream = link.makefile("rb")
            answer(stream)
            link.sendall(struct.pack("4QII2Q", *header, read, 1, address, size))
            with contextlib.suppress(ConnectionResetError, struct.error):
                return answer(stream)
            return None

    assert visit((mark, 8, 1, 0), pair.remote, 64) == (bytes(reply_bytes), bytes([7] * 64))
    message, cargo = visit((mark, 8, 1, 0), pair.remote, 65)
    assert b"within registered memory" in message
    assert cargo == b""
    for header in (0, 8, 1, 0), (mark, 9, 1, 0), (mark, 8, 4097, 0), (mark, 8, 1, 5 << 20):
        assert visit(header, pair.remote, 64) is None
    assert pair.transfer(READ) == 0


def test_a_connection_works_again_after_a_timeout(pair):
    pair.server("ok(acl.aclrtMemset(memory, SIZE, 5, SIZE))")
    stop(pair.server)
    late = f"transfer({pair.name!r}, {READ}, memory.value, 8, 8, 20)"
    assert pair.client(late) == pair.transfer(READ, timeout=20) == TIMEOUT
    os.kill(pair.server.pid, signal.SIGCONT)
    # The late reply is a refusal, and must not be taken for this one's.
    assert pair.transfer(READ) == 0
    assert pair.client("contents()") == {5}


def test_the_death_of_a_peer_fails_the_transfers_that_wait_for_it(pair):
    stop(pair.server)
    assert pair.client(f"request = start({pair.arguments(READ)}); poll(request)") == (0, 0)
    pair.client.begin(f"transfer({pair.arguments(READ)}, {PATIENT})")
    pair.server.kill()
    assert pair.client.answer() == FAILED
    assert pair.client("while (status := poll(request)) == (0, 0): pass\nstatus") == (FAILED, 3)


def test_disconnecting_fails_a_transfer_that_is_stuck(pair):
    stop(pair.server)
    assert pair.client(f"""
        request = start({pair.arguments(READ)})
        ok(call("Disconnect", STRING + "i", string({pair.name!r}), 1000))
        poll(request)
    """) == (NOT_CONNECTED, 3)


def test_a_forked_child_can_finalise_but_not_use_an_engine(pair):
    assert (
        pair.server("""
        if (child := os.fork()) == 0:
            refused = connect("127.0.0.1:1", 1) == 503900
            call("Finalize", "v")
            os._exit(0 if refused else 1)
        os.waitpid(child, 0)[1]
    """)
        == 0
    )
    assert pair.transfer(READ) == 0


@on_one_host
def test_the_owner_refuses_requests_that_break_the_protocol(pair):
    window_bytes, write = 4 << 20, 2
    big = pair.server("register(new(acl.aclrtMalloc, c_size_t(8 << 20), 0).value, 8 << 20)")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.connect(doors_of(pair.server)[0].replace("@", "\0"))
        _, (file,), _, _ = socket.recv_fds(link, 1024, 1)
        with pytest.raises(PermissionError):
            os.ftruncate(file, 0)
        window = mmap.mmap(file, 0)
        os.close(file)
        for kind, count, address, size, text in [
            (write, 4097, big, 1, b"at most 4096 ranges"),
            (write, 1, big, window_bytes + 1, b"may move at most"),
            (write, 1, big, 2**64 - 1, b"pass the last address"),
            (write, 1, pair.remote, 65, b"within registered memory"),
            (9, 1, big, 1, b"of kind 9"),
        ]:
            struct.pack_into("QQ", window, window_bytes, address, size)
            link.send(b"?")
            link.send(struct.pack("II", kind, count))
            assert text in link.recv(1024)
    assert pair.transfer(READ) == 0
