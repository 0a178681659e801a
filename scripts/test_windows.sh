#!/usr/bin/env bash
# Runs tests/windows on a Windows Python under Wine, against the wheel. Arguments go to pytest.
# Called by `make test-windows`, which gives it uv and a folder to keep the set-up in.
set -euo pipefail
cd "$(dirname "$0")/.."
uv=$(realpath "$UV")
work=$(realpath -m "$WORK")
python=$work/python
venv="$work/José's venv"

if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba on the path, to fetch a Python for Windows." >&2
  exit 2
fi
if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-ld >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq --no-install-recommends wine wine64 binutils-mingw-w64-x86-64 >/dev/null
fi

export LC_ALL=C.UTF-8 WINEPREFIX=$work/prefix WINEDEBUG=-all
# No prompts, no debugger, and no device manager, which would be asked about every file.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=;winedevice.exe="
export WINEPATH="Z:$python;Z:$python/Library/bin"
unset PYTHONDONTWRITEBYTECODE
trap 'wineserver --kill || true' EXIT # only this prefix's

windows() { # Under Wine, Python's standard streams must be pipes.
  : | wine "$@" 2>&1 | cat
}

if [ ! -e "$work/ready" ]; then
  mkdir -p "$work"
  rm -rf "$python" "$venv"
  micromamba create -q -y -p "$python" --platform win-64 -c conda-forge python=3.12
  rm "$python/DLLs/_wmi.pyd" # It needs a call that Wine 8 lacks.
  wine winecfg -v win10 >/dev/null 2>&1
  windows "$python/python.exe" -m venv "Z:$venv"
  touch "$work/ready"
fi

# Libraries in Rust, such as math-core, need a DLL that Windows 10 has and Wine 8 lacks. This one
# forwards its only call to an older function that does the same.
random_dll=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [ ! -e "$random_dll" ]; then
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/random.def"
  x86_64-w64-mingw32-as -o "$work/empty.o" </dev/null
  x86_64-w64-mingw32-ld --shared --entry 0 -o "$random_dll" "$work/empty.o" "$work/random.def"
fi

rm -rf "$work/run"
"$uv" build --quiet --wheel --out-dir "$work/run"
wheel=$(echo "$work"/run/*.whl)
"$uv" pip install --quiet --python-platform windows --python-version 3.12 \
  --target "$venv/Lib/site-packages" "$wheel" pytest pytest-xdist
# Again with Windows' own pip, which writes grade.exe.
windows "$venv/Scripts/python.exe" -m pip install --quiet --disable-pip-version-check \
  --no-index --no-deps --force-reinstall "Z:$wheel"

cp -r tests solutions examples pyproject.toml "$work/run"
cd "$work/run"
windows "$venv/Scripts/python.exe" -m pytest -p no:cacheprovider -n 2 tests/windows "$@"
