"""One rank of a job that joins by a rank table, through the C interface.

    python table_rank.py TABLE RANK VALUE

Prints the sums of VALUE over three communicators, or the error: once at the start, and again for
each line of its standard input.
"""

import ctypes
import sys
from ctypes import byref, c_float, c_size_t, c_uint32, c_uint64, c_void_p

acl = ctypes.CDLL("libhccl.so")
acl.aclGetRecentErrMsg.restype = ctypes.c_char_p
FLOAT, SUM, H2D, D2H = 4, 0, 1, 2


def ok(code):
    if code != 0:
        print(acl.aclGetRecentErrMsg().decode(), flush=True)
        sys.exit()


def total(value, communicator):
    number, memory, size = c_float(value), c_void_p(), c_size_t(4)
    ok(acl.aclrtMalloc(byref(memory), size, 0))
    ok(acl.aclrtMemcpy(memory, size, byref(number), size, H2D))
    ok(acl.HcclAllReduce(memory, memory, c_uint64(1), FLOAT, SUM, communicator, None))
    ok(acl.aclrtSynchronizeDevice())
    ok(acl.aclrtMemcpy(byref(number), size, memory, size, D2H))
    return int(number.value)


def main(table, rank, value):
    world, again, part = c_void_p(), c_void_p(), c_void_p()
    ok(acl.aclrtSetDevice(0))
    print("joining", flush=True)
    ok(acl.HcclCommInitClusterInfo(table.encode(), rank, byref(world)))
    ok(acl.HcclCommInitClusterInfo(table.encode(), rank, byref(again)))
    both = (c_uint32 * 2)(0, 1)
    ok(acl.HcclCreateSubCommConfig(byref(world), 2, both, c_uint64(1), rank, None, byref(part)))
    while True:
        print(*(total(value, communicator) for communicator in (world, again, part)), flush=True)
        if not sys.stdin.readline():
            return


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
