"""Confines a worker on Linux: Landlock decides the files, and seccomp the system calls."""

import ctypes
import errno
import fcntl
import os
import struct
import tempfile
import termios
from contextlib import suppress
from typing import Any

from grader.worker.confinement import Confinement
from grader.worker.landlock import Landlock

# All that is not named here fails with EPERM: sockets, processes, signals, modes, owners, mounts.
_SYSTEM_CALLS = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    recvfrom sendto poll ppoll select pselect6 stat fstat lstat newfstatat statx access faccessat
    faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir umask ftruncate fsync
    fdatasync mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect msync madvise mbind futex set_robust_list rseq membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep getrusage
    getpid getppid gettid getuid geteuid getgid getegid getrlimit getrandom getcpu uname sysinfo
    sched_yield sched_getaffinity alarm getitimer setitimer
"""
_CLONE_THREAD = 0x10000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2
_INSTRUCTION_BYTES = 8


class Sandbox:
    """Built once, in the host. Each worker then enters it for good."""

    def __init__(self, confinement: Confinement, scratch_root: str) -> None:
        self._user = confinement.user
        self._filter = _Filter(_system_call_rules()) if confinement.seccomp else None
        self._landlock = None
        if confinement.landlock:
            self._landlock = Landlock(confinement.landlock, confinement.secrets, scratch_root)
        if self._user is not None:
            os.chmod(scratch_root, 0o711)

    def change_user(self, scratch: str) -> None:
        if self._user is not None:
            os.chown(scratch, self._user, self._user)
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)

    def enter(self, scratch: str) -> list[int]:
        """Gives the descriptors that must stay open."""
        held = self._landlock.enter(scratch) if self._landlock else []
        if self._filter:
            self._filter.load()
        return held


class _Filter:
    """Compiled once. libseccomp's own `load` would compile it again in every worker."""

    def __init__(self, rules: Any) -> None:
        with tempfile.TemporaryFile(buffering=0) as file:
            rules.export_bpf(file)
            file.seek(0)
            code = file.read()
        self._code = ctypes.create_string_buffer(code)
        count = len(code) // _INSTRUCTION_BYTES
        self._program = struct.pack("HP", count, ctypes.addressof(self._code))
        self._prctl = ctypes.CDLL(None, use_errno=True).prctl
        self._prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, *[ctypes.c_char_p] * 3]

    def load(self) -> None:
        for call in (
            (_PR_SET_NO_NEW_PRIVS, 1, None),
            (_PR_SET_SECCOMP, _MODE_FILTER, self._program),
        ):
            if self._prctl(*call, None, None):
                raise OSError(ctypes.get_errno(), "seccomp refused the filter")


def _system_call_rules() -> Any:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: Any, action: int = seccomp.ALLOW) -> None:
        with suppress(OSError, ValueError):  # An older libseccomp may not know the name.
            rules.add_rule(action, name, *conditions)

    for name in _SYSTEM_CALLS.split():
        allow(name)
    allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    allow("clone3", action=seccomp.ERRNO(errno.ENOSYS))  # Its flags are unseen; libc falls back.
    allow("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))  # reading limits, not raising them
    # Not F_SETOWN, for one, which would signal another process.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for command in (fcntl.F_GETLK, fcntl.F_SETLK):  # for SQLite
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for command in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", seccomp.Arg(1, seccomp.EQ, command))
    # Before Linux 6.2, Landlock lets a file be truncated by opening it for reading.
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_ACCMODE, mode))
    return rules
