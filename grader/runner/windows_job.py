"""A Job Object, in which Windows holds a worker, and all that it starts, to a limit."""

import ctypes
import sys
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p

assert sys.platform == "win32"

_EXTENDED_LIMITS = 9
_JOB_MEMORY = 0x200
_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # and not wait behind a dialog
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = c_void_p


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("priorities", c_uint32 * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (
        ("basic", _BasicLimits),
        ("io", c_uint64 * 6),
        ("process_memory", c_size_t),
        ("job_memory", c_size_t),
        ("peaks", c_size_t * 2),
    )


class JobObject:
    """A Windows Job Object that limits the memory of one process and its children.

    Windows also kills those processes when the grader exits, even if the grader itself is killed.
    """

    def __init__(self, pid: int, memory: int) -> None:
        self._handle = c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _ExtendedLimits(job_memory=memory)
        limits.basic.flags = _JOB_MEMORY | _DIE_ON_UNHANDLED_EXCEPTION | _KILL_ON_JOB_CLOSE
        content = ctypes.byref(limits), ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, *content))
        process = c_void_p(_checked(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
        finally:
            _kernel.CloseHandle(process)

    def end(self) -> None:
        """Kill every process in the job."""
        _kernel.TerminateJobObject(self._handle, 1)
        _kernel.CloseHandle(self._handle)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
