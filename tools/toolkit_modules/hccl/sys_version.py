"""MindSpore's init() reads this. The build fills it in."""

__sys_version__ = "@CANN_VERSION@"
