"""Defects of clients that Uncanny makes up for. torchair's are in tests/graph_modes."""

import _ctypes
import shutil

from tests.runtime.programs import run_on_device

# The fill is held back until another thread releases its stream, well after the copy is asked for.
COPY_BEHIND_A_FILL = """
import threading
ctypes.CDLL(os.environ["PROVIDER"])
word, ONE, EQUAL = new(acl.aclrtMalloc, SIZE, 0), ctypes.c_uint64(1), 1
ok(acl.aclrtMemset(word, SIZE, 0, SIZE))

def release():
    ok(acl.aclrtSetDevice(0))
    ok(acl.aclrtValueWrite(word, ONE, 0, second))

ok(acl.aclrtValueWait(word, ONE, EQUAL, first))
ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))
threading.Timer(0.5, release).start()
ok(acl.aclrtMemcpy(pinned, SIZE, memory, SIZE, D2H))
print(ctypes.string_at(pinned, 1)[0])
"""


def test_onnxruntimes_early_copy_waits_and_is_announced(tmp_path):
    # The provider is known by its name, so any library can stand for it.
    provider = shutil.copy(_ctypes.__file__, tmp_path / "libonnxruntime_providers_cann.so")
    result = run_on_device(COPY_BEHIND_A_FILL, PROVIDER=provider)
    assert result.stdout == "7\n"
    assert result.stderr.count("[onnxruntime-copy:") == 1
