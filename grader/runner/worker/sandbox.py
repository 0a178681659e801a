"""Confines a worker on Linux: Landlock decides the files, and seccomp the system calls."""

import ctypes
import errno
import fcntl
import os
import pathlib
import shutil
import struct
import tempfile
import termios
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from py_landlock import AccessFs, abi, landlock_sys, prctl

from grader.files import PACKAGE
from grader.runner.launcher import Confinement
from grader.runner.worker.guards import OWN_PROCESS, libraries

_rename = os.rename
_FILE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_FOLDER = AccessFs.READ_DIR | AccessFs.MAKE_DIR | AccessFs.MAKE_REG | AccessFs.REFER
_WRITE = _FILE | _FOLDER | AccessFs.REMOVE_DIR | AccessFs.REMOVE_FILE
Access = tuple[str, AccessFs]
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
    """Restricts the files and system calls that a worker may use, through the Linux kernel.

    The host process builds the sandbox once, and each worker calls `enter`.
    """

    def __init__(self, confinement: Confinement, scratch_root: str) -> None:
        self._user = confinement.user
        self._filter = _Filter(_system_call_rules()) if confinement.seccomp else None
        self._landlock = None
        if confinement.landlock:
            self._landlock = Landlock(confinement.landlock, confinement.secrets, scratch_root)
        if self._user is not None:
            os.chmod(scratch_root, 0o711)

    def change_user(self, scratch: str) -> None:
        """Switch from root to the configured user, if any, who becomes the owner of `scratch`."""
        if self._user is not None:
            os.chown(scratch, self._user, self._user)
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)

    def enter(self, scratch: str) -> list[int]:
        """Confine this process permanently, and return the file descriptors that must stay open.

        `scratch` is the folder that it may still write to.
        """
        kept_open = self._landlock.enter(scratch) if self._landlock else []
        if self._filter:
            self._filter.load()
        return kept_open


class Landlock:
    """Limits the files that a worker may read and write, using Linux's Landlock sandbox.

    Two sets of rules apply, and both must allow an access. One hides the paths in `secrets`, and is
    built only once because it is large. The other is small, and is built for each worker.
    """

    def __init__(self, version: int, secrets: Iterable[str], scratch_root: str) -> None:
        version = abi.ABIVersion(version)
        self._handled = abi.get_supported_fs(version)
        self._attributes = landlock_sys.RulesetAttr(
            self._handled, abi.get_supported_net(version), abi.get_supported_scope(version)
        )
        roots = [Path(root) for root in libraries()]
        self._for_every_worker = list(self._rules([(os.devnull, _FILE), *map(_reading, roots)]))
        access = [(os.devnull, _FILE), (scratch_root, _WRITE), ("/proc", AccessFs.READ_FILE)]
        access += [(str(root), AccessFs.READ_DIR) for root in roots if root.is_dir()]
        hidden = [Path(path).resolve() for path in (*secrets, str(PACKAGE))]
        for root in roots:
            access += map(_reading, _carve(root, hidden))
        self._without_secrets = landlock_sys.create_ruleset(self._attributes)
        for rule in self._rules(access):
            landlock_sys.add_rule(self._without_secrets, rule)
            os.close(rule.parent_fd)

    def enter(self, scratch: str) -> list[int]:
        """Restrict this process's file access for good, and return file descriptors to keep open.

        `scratch` is the folder that the process may still write to. The descriptors are for files
        in /proc, since permission to read such a file lasts only while it stays open.
        """
        own = list(self._rules([(path, AccessFs.READ_FILE) for path in OWN_PROCESS]))
        ruleset = landlock_sys.create_ruleset(self._attributes)
        for rule in (*self._for_every_worker, *own, *self._rules([(scratch, _WRITE)])):
            landlock_sys.add_rule(ruleset, rule)
        prctl.set_no_new_privs()
        landlock_sys.restrict_self(self._without_secrets, None)
        landlock_sys.restrict_self(ruleset, None)
        if not self._handled & AccessFs.REFER:
            copy_where_refused()
        return [rule.parent_fd for rule in own]

    def _rules(self, access: Iterable[Access]) -> Iterator[Any]:
        for path, allowed in access:
            with suppress(PermissionError, FileNotFoundError):  # Then it is out of reach anyway.
                descriptor = os.open(path, os.O_PATH)
                yield landlock_sys.PathBeneathAttr(allowed & self._handled, descriptor)


def _reading(path: Path) -> Access:
    if path.is_dir():
        return str(path), AccessFs.READ_FILE | AccessFs.READ_DIR
    return str(path), AccessFs.READ_FILE


def _carve(root: Path, secrets: list[Path]) -> Iterator[Path]:
    """Yield paths that together cover everything under `root` except the paths in `secrets`.

    This is needed because Linux's Landlock sandbox can allow a path, but cannot deny one.
    """
    if not any(secret.is_relative_to(root) for secret in secrets):
        yield root
    elif root not in secrets:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _carve(child, secrets)


def copy_where_refused() -> None:
    """Patch `os.rename` and `os.replace` to copy and then delete when the kernel refuses a move."""
    vars(os).update(rename=_move, replace=_move)
    if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10 keeps its own copies.
        accessor.rename = accessor.replace = staticmethod(_move)


def _move(src: Any, dst: Any, **folders: Any) -> None:
    """Act as `os.rename`, but copy and delete the file if the sandbox refuses to move it."""
    try:
        _rename(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or folders:
            raise
        _copy_and_delete(os.fsdecode(src), os.fsdecode(dst))


def _copy_and_delete(source: str, target: str) -> None:
    if not os.path.isdir(source):
        shutil.copyfile(source, target)
        os.remove(source)
        return
    if os.path.isdir(target):
        os.rmdir(target)  # As with a rename, only an empty folder gives way.
    names = os.listdir(source)
    os.mkdir(target)
    for name in names:
        _copy_and_delete(os.path.join(source, name), os.path.join(target, name))
    os.rmdir(source)


class _Filter:
    """A seccomp filter that is compiled once in the host, so that workers need only load it."""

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
    """Build the seccomp rules, which refuse every system call that is not listed."""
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
