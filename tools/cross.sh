# shellcheck shell=bash
# Builds for Windows and Arm64 on x86-64 Linux, and makes the archives and wheels of all three.
# shellcheck source=tools/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"

# unpack_debian_packages FOLDER PACKAGE...: needs no root, and leaves the system's apt as it is.
unpack_debian_packages() {
  local folder=$root/$1
  shift
  [[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return
  on_path apt-get || fail "the Arm64 build takes hwloc from Debian. Run it on Debian 12."
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists,archives}/partial
  local apt=(apt-get -qq -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt"
    -o APT::Architectures=arm64 -o APT::Architecture=arm64 -o Dir::State::Status=/dev/null
    -o APT::Sandbox::User=root)
  (cd "$folder/apt" && "${apt[@]}" update && "${apt[@]}" download "$@") ||
    fail "apt could not download $*. Check the network, and try again."
  local package
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -r "$folder/apt"
  printf '%s\n' "$*" >"$folder/packages"
}

# Each of these two installs a system's libraries, and sets `options` to what CMake needs.
prepare_windows() {
  CONDA_SUBDIR=win-64 make_environment .env-windows environments/windows.yml
  options=("-DCMAKE_PREFIX_PATH=$root/.env-windows/Library" -DTRAINMARK_STANDINS_ONLY=ON)
}

prepare_arm64() {
  CONDA_SUBDIR=linux-aarch64 make_environment .env-arm64 environments/arm64.yml
  unpack_debian_packages .env-arm64-debian libhwloc-dev libhwloc15 libudev1 libc6 googletest
  local debian=$root/.env-arm64-debian/usr
  mkdir -p .env-arm64/share/doc
  cp -a "$debian"/lib/aarch64-linux-gnu/libhwloc.so* .env-arm64/lib
  cp -a "$debian"/include/hwloc* "$debian"/include/aarch64-linux-gnu/hwloc .env-arm64/include
  cp -a "$debian"/share/doc/libhwloc15 .env-arm64/share/doc
  options=("-DCMAKE_PREFIX_PATH=$root/.env-arm64" "-DGOOGLETEST_SOURCE=$debian/src/googletest")
}

# cross_build windows|arm64 TARGET...: builds in build-windows/ or build-arm64/.
cross_build() {
  local system=$1 options
  shift
  configure # the Linux build, which lends its headers, its CUDA kernels and its strictness
  cmake --build build --target build.ninja
  if grep -q kernels.fatbin build/build.ninja; then
    cmake --build build --target gpu_backend/kernels.fatbin
  fi
  make_environment ".env-$system-compiler" "environments/$system-compiler.yml"
  PATH=$root/.env-$system-compiler/bin:$PATH
  "prepare_$system"
  env -u CMAKE_PREFIX_PATH cmake --preset release -B "build-$system" --log-level=WARNING \
    --toolchain "$root/cmake/$system.cmake" -DLINUX_BUILD="$root/build" -DTRAINMARK_TESTS=OFF \
    "${options[@]}"
  cmake --build "build-$system" --target "$@" -- -k 0 || fail "the build failed, as it says above."
}

# make_archive BUILD OUTPUT
make_archive() {
  cpack --config "$1/CPackConfig.cmake" -B "$2" >/dev/null
  rm -r "$2/_CPack_Packages"
}

# make_test_archive BUILD: sets `packed` to a new folder, which holds the archive.
make_test_archive() {
  packed=$root/$1/packed
  rm -rf "$packed"
  make_archive "$1" "$packed"
}

# install_files BUILD FOLDER: installs the files as the archive holds them.
install_files() {
  local strip=()
  if grep -q 'CPACK_STRIP_FILES "1"' "$1/CPackConfig.cmake"; then strip=(--strip); fi
  cmake --install "$1" "${strip[@]}" --prefix "$2" >/dev/null
}

# audit_wheel WHEEL PLATFORM: fails if the wheel needs a newer glibc than its name says. auditwheel's
# own verdict is of no use, since it takes the wheel's libstdc++ for the system's.
audit_wheel() {
  local needed allowed
  needed=$("$root/.env-wheel/bin/auditwheel" show "$1" | grep -o 'GLIBC_2\.[0-9]*' | cut -d. -f2 |
    sort -n | tail -n 1)
  allowed=$(cut -d_ -f3 <<<"$2")
  ((needed <= allowed)) || fail "the wheel needs glibc 2.$needed, so it is not $2."
}

# make_wheel BUILD PLATFORM OUTPUT: the wheel holds the same files as the archive.
make_wheel() {
  local build=$1 platform=$2 output=$3 stage
  make_environment .env-wheel environments/wheel.yml
  stage=$(realpath "$build")/wheel
  rm -rf "$stage"
  install_files "$build" "$stage/files"
  "$root/.env-wheel/bin/python" -m build --quiet --wheel --no-isolation --outdir "$stage" \
    -Ccmake.define.TRAINMARK_FILES="$stage/files" -Cwheel.tags="py3-none-$platform" "$root"
  if [[ $platform == manylinux* ]]; then audit_wheel "$stage"/*.whl "$platform"; fi
  mv "$stage"/*.whl "$output"
  rm -r "$stage"
}
