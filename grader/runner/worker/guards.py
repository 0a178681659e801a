"""Refuses in Python, on any system, what the sandbox would refuse in the kernel.

This is so that a student's own mark is the batch's mark. It is no defence: the sandbox is that.
"""

import _multiprocessing
import _socket
import os
import signal
import sys
import sysconfig
import threading
from collections.abc import Iterable
from functools import cache
from types import FrameType
from typing import Any, NoReturn

if sys.platform != "win32":
    import _posixsubprocess

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/zoneinfo", "/etc/localtime"),
    *("/etc/mime.types", "/dev/urandom", "/sys/devices/system/cpu", "/proc/cpuinfo"),
    # joblib counts the cores that it may use from these.
    *("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
)
# scikit-learn finds its thread pools through the list of loaded libraries.
OWN_PROCESS = ("/proc/self/maps",)
_PROCESSES = "start other processes"
_NETWORK = "use the network"
# What may not be done, and the audit events by which Python announces it.
_EVENTS = {
    _PROCESSES: "os.fork os.forkpty os.posix_spawn os.spawn os.exec os.system os.startfile "
    "subprocess.Popen _winapi.CreateProcess",
    _NETWORK: "socket.__new__ socket.getaddrinfo socket.gethostbyname",
    "send signals": "os.kill os.killpg signal.pthread_kill",
    "change its limits": "resource.setrlimit",
    "link or lock files, or change their modes, owners or times": "os.link os.symlink "
    "fcntl.flock os.chmod os.chown os.utime",
}
REFUSED = {event: what for what, events in _EVENTS.items() for event in events.split()}
_READ, _CHANGE = "read files outside its own folder", "change files outside its own folder"
ACTIONS = {*_EVENTS, _READ, _CHANGE}  # Results store these, as the name of a circumstance.
_LISTS = ("os.listdir", "os.scandir")
_CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2}
WATCHED = {*REFUSED, *_LISTS, *_CHANGES, "open"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Where libraries may look on systems that have no sandbox to agree with.
_OTHER_SYSTEMS = {
    "linux": [],
    "win32": [sys.prefix, sys.base_prefix, os.environ.get("SYSTEMROOT", "C:\\Windows")],
}.get(sys.platform, [sys.prefix, sys.base_prefix, "/System", "/Library", "/usr", "/opt", "/etc"])


class Forbidden(PermissionError):
    """Raised when student code tries a forbidden action, such as using the network.

    It is a PermissionError because libraries often catch that and carry on without the action.
    """

    action = ""  # one of ACTIONS


def enforce(own_folders: list[str]) -> None:
    """Forbid this process to start processes, use the network, send signals or reach most files.

    Files in `own_folders` may still be read and written. Libraries and some system files may still
    be read.
    """
    own = [os.devnull, *own_folders, *map(os.path.realpath, own_folders)]
    readable = [*own, *OWN_PROCESS, *libraries(), *_OTHER_SYSTEMS]

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in WATCHED:
            return
        if event in REFUSED:
            _refuse(REFUSED[event])
        if _is_importing(sys._getframe().f_back):
            return
        if event in _CHANGES or (event == "open" and arguments[2] & _WRITING):
            for path in arguments[: _CHANGES.get(event, 1)]:
                if _is_outside(path, own):
                    _refuse(_CHANGE, os.fsdecode(path))
        elif _is_outside(arguments[0], readable):
            _refuse(_READ, os.fsdecode(arguments[0]))

    _replace_unannounced(own)
    sys.addaudithook(hook)


@cache
def libraries() -> list[str]:
    """List the paths of Python, its libraries and the system files that workers may read.

    Not all of sys.path is included, since an editable install adds a checkout that may contain the
    solutions.
    """
    roots = [
        *_SYSTEM,
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
        *(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)),
        *(sysconfig.get_config_var("TZPATH") or "").split(os.pathsep),  # conda has its own zones
        *(entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))),
    ]
    for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
        if entry.endswith(("lib", "lib64")):
            roots.append(entry)
    found = {os.path.realpath(root) for root in roots if os.path.exists(root)}
    return sorted(root for root in found if not is_inside(root, found - {root}))


def is_inside(path: str, roots: Iterable[str]) -> bool:
    """Say whether a path is one of these folders, or lies inside one."""
    path = os.path.normcase(path)
    for root in map(os.path.normcase, roots):
        if path == root or path.startswith(root.rstrip(os.sep) + os.sep):
            return True
    return False


def _replace_unannounced(own: list[str]) -> None:
    """Replace the forbidden functions that an audit hook (`sys.addaudithook`) cannot block.

    Most of the replacements raise Forbidden. The lock in `multiprocessing` is replaced by a
    harmless one. `os.chmod` is made to do nothing inside `own`, the paths that the worker may write
    to, and to raise Forbidden elsewhere.
    """

    def change_mode(path: Any, *_: Any, **__: Any) -> None:
        if _is_outside(path, own):  # Inside, as when a file is copied, it need not really happen.
            _refuse(REFUSED["os.chmod"])

    vars(os).update(chmod=change_mode)
    vars(signal).update(raise_signal=lambda *_: _refuse(REFUSED["os.kill"]))
    vars(_multiprocessing).update(SemLock=_LockForThreads)
    vars(_socket).update(socketpair=lambda *_: _refuse(_NETWORK))
    if sys.platform != "win32":
        vars(_posixsubprocess).update(fork_exec=lambda *_: _refuse(_PROCESSES))


class _LockForThreads:
    """A substitute for multiprocessing's lock, which works between threads only.

    It is used in a worker because multiprocessing's own lock needs shared memory.
    """

    SEM_VALUE_MAX = _multiprocessing.SemLock.SEM_VALUE_MAX
    handle = name = None

    def __init__(self, kind: int, value: int, most: int, *_: Any, **__: Any) -> None:
        self._lock: Any = threading.RLock() if kind == 0 else threading.Semaphore(value)
        self.acquire, self.release, self.maxvalue = self._lock.acquire, self._lock.release, most

    @property
    def kind(self) -> NoReturn:
        """Raise Forbidden, since student code may not start other processes.

        `multiprocessing` reads this attribute only when it passes the lock to another process.
        """
        _refuse(_PROCESSES)

    def __enter__(self) -> Any:
        return self._lock.__enter__()

    def __exit__(self, *_: Any) -> None:
        self._lock.release()


def _refuse(action: str, path: str = "") -> NoReturn:
    where = f" ({path})" if path else ""
    error = Forbidden(f"Graded code may not {action}{where}")
    error.action = action
    raise error


def _is_importing(frame: FrameType | None) -> bool:
    """Say whether a stack frame is in Python's import system, which may access any file."""
    return frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")


def _is_outside(path: Any, roots: list[str]) -> bool:
    if not isinstance(path, str | bytes | os.PathLike):
        return False  # a descriptor, or the working folder
    path = os.fsdecode(path)
    if not os.path.isabs(path) and ".." not in path:
        return False
    if is_inside(os.path.abspath(path), roots):
        return False
    return not is_inside(os.path.realpath(path), roots)
