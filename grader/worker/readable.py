"""What student code may read besides its own files. The rules and the sandbox share this list."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache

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


@cache
def libraries() -> list[str]:
    """Not the whole of sys.path: an editable install puts a checkout there, solutions and all."""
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
    path = os.path.normcase(path)
    for root in map(os.path.normcase, roots):
        if path == root or path.startswith(root.rstrip(os.sep) + os.sep):
            return True
    return False
