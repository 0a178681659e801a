#!/usr/bin/env bash
# Installs the author's Python and libraries beside source/. The grader itself is in this zip.
set -euo pipefail
umask 022
source=$(cd "$(dirname "$0")" && pwd)
[ -f "$source/requirements.txt" ] || source=/autograder/source
root=$(dirname "$source")

if ! /usr/bin/python3 -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv libseccomp2
fi

# uv takes the system's Python if it is the right version, and otherwise downloads one.
# Student code runs as nobody, so neither may lie in root's home.
/usr/bin/python3 -m venv "$root/uv"
"$root/uv/bin/python" -m pip install --quiet uv
export PATH=/usr/local/bin:/usr/bin:/bin UV_PYTHON_INSTALL_DIR="$root/python" UV_LINK_MODE=copy
unset VIRTUAL_ENV CONDA_PREFIX
uv="$root/uv/bin/uv"
"$uv" venv --quiet --no-project --python "$(cat "$source/python-version")" "$root/venv"
# PyTorch, if it is listed, comes from its own index of CPU builds: the CUDA build nearly fills 768 MB.
"$uv" pip install --quiet --compile-bytecode --torch-backend cpu --python "$root/venv" \
  -r "$source/requirements.txt"
"$root/venv/bin/python" -m compileall -q "$source/grader"
chmod 700 "$source"
