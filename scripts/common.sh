# Sourced by the other scripts: installs what is missing, configures and builds.
# All that it prints goes to standard error.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${KX_BUILD_DIR:-$root/build}")
venv=$build/venv
jobs=${KX_JOBS:-$(nproc)}

# Without this, ccache refuses every file that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime

# Runs a command that maps much memory, as compilers do, on huge pages.
with_huge_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

has_header() {
  echo "#if !__has_include(<$1>)
#error
#endif" | "$(find_cxx)" -E -x c++ - &>/dev/null
}

find_cxx() { command -v "${CXX:-clang++-22}" || command -v c++; }

# Prints the folder of MLIR 22's CMake package.
find_mlir() {
  local folder folders=("${MLIR_DIR:-}" /usr/lib/llvm-22/lib/cmake/mlir) tool
  for tool in llvm-config-22 llvm-config; do
    if has $tool && [[ $($tool --version) == 22.* ]]; then
      folders+=("$($tool --libdir)/cmake/mlir")
    fi
  done
  for folder in "${folders[@]}"; do
    [[ -f $folder/MLIRConfig.cmake ]] && echo "$folder" && return
  done
  return 1
}

# cmake/Libclc.cmake checks the version of one that is not Debian's.
has_libclc() {
  [[ -n ${KX_LIBCLC_DIR:-} || -d /usr/share/doc/libclc-22 || -d /usr/share/licenses/libclc ]]
}

missing=()

# need 'PACKAGE...' COMMAND...: notes the Debian packages if the command fails.
need() {
  local packages
  read -ra packages <<<"$1"
  "${@:2}" &>/dev/null || missing+=("${packages[@]}")
}

install_missing() {
  ((${#missing[@]})) || return 0
  local advice="Install these packages, or your distribution's equivalents, and run again:
  ${missing[*]}
Where a distribution has no MLIR 22, apt.llvm.org does; or set MLIR_DIR to the
lib/cmake/mlir folder of your own build, and KX_LIBCLC_DIR to a folder with
libclc's nvptx64--.bc and LICENSE.TXT."
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  has apt-get || die "apt-get is not here. $advice"
  if ((EUID != 0)); then
    has sudo || die "sudo is not here. $advice"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "apt-get failed. $advice"
  missing=()
}

need_build_tools() {
  # Clang, lld and ccache only make the build quicker, so they come with MLIR.
  need 'libmlir-22-dev mlir-22-tools llvm-22-dev clang-22 lld-22 ccache' find_mlir
  if [[ $(find_mlir) == /usr/lib/llvm-22/* || ${#missing[@]} != 0 ]]; then
    need mlir-22-tools test -x /usr/lib/llvm-22/bin/mlir-tblgen
    need llvm-22-dev test -f /usr/lib/llvm-22/lib/cmake/llvm/LLVMConfig.cmake
    need llvm-22-tools test -x /usr/lib/llvm-22/bin/FileCheck
  fi
  need libclc-22 has_libclc
  need g++ find_cxx
  need cmake has cmake
  need ninja-build has ninja
  need python3 has python3
  need libboost-context-dev has_header boost/context/fiber.hpp
  need 'libgtest-dev libgmock-dev' has_header gmock/gmock.h
  need libcsv-dev has_header csv.h
  need zlib1g-dev has_header zlib.h
  need libzstd-dev has_header zstd.h
}

# A folder that is configured already keeps its settings.
configure() {
  [[ -f $build/build.ninja ]] && return
  local flags=("-DMLIR_DIR=$(find_mlir)") kind
  if [[ -z ${CXX:-} ]] && has clang++-22; then
    flags+=(-DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22)
  fi
  has ccache && flags+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  if echo 'int main() {}' | "$(find_cxx)" -fuse-ld=lld -x c++ - -o /dev/null &>/dev/null; then
    for kind in EXE SHARED MODULE; do flags+=("-DCMAKE_${kind}_LINKER_FLAGS=-fuse-ld=lld"); done
  fi
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "${flags[@]}" >&2
}

# build TARGET...
build() {
  need_build_tools
  install_missing
  configure
  if ninja -C "$build" -n "$@" | grep -q 'no work to do'; then return; fi
  with_huge_pages ninja -C "$build" -j "$jobs" "$@" >&2
}

# install_tools NAME...: installs each scripts/requirements/NAME.txt. Python's
# tools stay inside the build folder.
install_tools() {
  local name file
  for name; do
    file=$root/scripts/requirements/$name.txt
    cmp -s "$file" "$venv/$name.txt" && continue
    need python3-venv python3 -c 'import ensurepip'
    install_missing
    [[ -d $venv ]] || python3 -m venv "$venv" >&2
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-compile \
      -r "$file" >&2
    cp "$file" "$venv/"
  done
}

need_python_headers() {
  need python3-dev python3 -c 'import os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")'
}

# Builds every target, the Python package among them.
build_all() {
  install_tools build
  need_python_headers
  need_build_tools
  install_missing
  if [[ $(find_cxx) == */clang++-22 ]]; then
    need libclang-rt-22-dev has_header sanitizer/tsan_interface.h
  fi
  install_missing
  configure
  grep -qx 'KX_BUILD_PYTHON:BOOL=ON' "$build/CMakeCache.txt" ||
    cmake -B "$build" -S "$root" --log-level=WARNING -DKX_BUILD_PYTHON=ON \
      "-DPython_EXECUTABLE=$venv/bin/python" >&2
  build all
}
