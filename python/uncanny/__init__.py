"""The Ascend CANN stack on an ordinary CPU.

PYTEST_DONT_REWRITE
"""

# Every Python process imports this file through uncanny.pth, so it imports nothing. Without the
# marker above, pytest warns that its plugin was imported too early, which `-W error` makes fatal.

__version__ = "0.1.0"
