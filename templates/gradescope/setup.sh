#!/usr/bin/env bash
# Installs the libraries beside source/. The grader itself is in this zip.
set -euo pipefail
umask 022
source=$(cd "$(dirname "$0")" && pwd)
[ -f "$source/requirements.txt" ] || source=/autograder/source

if ! /usr/bin/python3 -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv libseccomp2
fi
/usr/bin/python3 -m venv "$source/../venv"
"$source/../venv/bin/python" -m pip install --quiet -r "$source/requirements.txt"
"$source/../venv/bin/python" -m compileall -q "$source/grader"
chmod 700 "$source"
