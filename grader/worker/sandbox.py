"""Confines a worker on Linux: Landlock decides the files, and seccomp the system calls."""

import errno
import fcntl
import os
import termios
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.files import PACKAGE
from grader.worker.confinement import Confinement
from grader.worker.readable import OWN_PROCESS, libraries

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


class Sandbox:
    """Built once, in the host. Each worker then enters it for good."""

    def __init__(self, confinement: Confinement, scratch_root: str) -> None:
        self._user = confinement.user
        self._filter = _system_call_filter() if confinement.seccomp else None
        self._libraries = [Path(root) for root in libraries()]
        self._without_secrets = None
        if confinement.landlock:
            secrets = [Path(path).resolve() for path in (*confinement.secrets, str(PACKAGE))]
            readable = [part for root in self._libraries for part in _carve(root, secrets)]
            readable.append(Path("/proc"))  # Each worker narrows this to a few files of its own.
            self._without_secrets = _ruleset(readable, self._libraries, scratch_root)
        if self._user is not None:
            os.chmod(scratch_root, 0o711)

    def change_user(self, scratch: str) -> None:
        if self._user is not None:
            os.chown(scratch, self._user, self._user)
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)

    def enter(self, scratch: str) -> list[int]:
        """Gives descriptors to keep open: a rule on a file in /proc lasts only while it is."""
        held = []
        if self._without_secrets is not None:
            from py_landlock.landlock_sys import restrict_self
            from py_landlock.prctl import set_no_new_privs

            own = [Path(path) for path in OWN_PROCESS if os.path.exists(path)]
            held = [os.open(path, os.O_PATH) for path in own]
            set_no_new_privs()
            # Access needs both layers: the large one built once, and one for this scratch folder.
            restrict_self(self._without_secrets, None)
            restrict_self(_ruleset([*self._libraries, *own], [], scratch), None)
        if self._filter:
            self._filter.load()
        return held


def _carve(root: Path, secrets: list[Path]) -> Iterator[Path]:
    """Landlock can only allow. To leave a secret out, allow everything around it."""
    if not any(secret.is_relative_to(root) for secret in secrets):
        yield root
    elif root not in secrets:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _carve(child, secrets)


def _ruleset(readable: Iterable[Path], listable: Iterable[Path], scratch: str) -> Any:
    from py_landlock import AccessFs, abi, landlock_sys

    version = landlock_sys.get_abi_version()
    handled = abi.get_supported_fs(version)
    ruleset = landlock_sys.create_ruleset(
        landlock_sys.RulesetAttr(
            handled, abi.get_supported_net(version), abi.get_supported_scope(version)
        )
    )
    file = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
    folder = AccessFs.READ_DIR | AccessFs.MAKE_DIR | AccessFs.MAKE_REG | AccessFs.REFER
    rules: list[tuple[Path | str, AccessFs]] = [
        (scratch, file | folder | AccessFs.REMOVE_DIR | AccessFs.REMOVE_FILE),
        (os.devnull, file),
    ]
    rules += [(path, AccessFs.READ_DIR) for path in listable if path.is_dir()]
    rules += [(p, AccessFs.READ_FILE | AccessFs(AccessFs.READ_DIR * p.is_dir())) for p in readable]
    for path, access in rules:
        with suppress(PermissionError):  # Then the worker cannot reach it anyway.
            descriptor = os.open(path, os.O_PATH)
            landlock_sys.add_rule(
                ruleset, landlock_sys.PathBeneathAttr(access & handled, descriptor)
            )
            os.close(descriptor)
    return ruleset


def _system_call_filter() -> Any:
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
