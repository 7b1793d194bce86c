# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the checkout, and installs and builds.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
  local missing=() as_root=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_for_build() {
  install_packages g++ cmake ninja-build libcli11-dev libeigen3-dev libspdlog-dev nlohmann-json3-dev \
    libdeflate-dev libhdf5-dev libmatio-dev libpugixml-dev pkgconf ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd
}

# The Python tools, and the independent readers that the tests compare with, go into one virtual environment.
python_tools=$PWD/build-python/bin

install_for_tests() {
  install_for_build
  install_packages doctest-dev jq librapidcheck-dev oclgrind parallel python3-venv time zstd
  [[ -x $python_tools/pip ]] || /usr/bin/python3 -m venv build-python
  "$python_tools/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
}

# Builds in the folder $1. The other arguments go to CMake.
build() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}"
  cmake --build "$1" --parallel "$(nproc)"
}
