# shellcheck shell=bash
# The set-up that the scripts in tools/ share. docs/developing.md lists the variables
# that steer it. It needs no root, and installs into the checkout.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
micromamba_release=2.9.0-0
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 2
}

on_path() { type -P "$1" >/dev/null; }

download_micromamba() {
  local file=$1
  local url=https://github.com/mamba-org/micromamba-releases/releases/download
  url+=/$micromamba_release/micromamba-linux-64
  local cure="Put micromamba, mamba or conda on PATH, and try again."
  say "Downloading micromamba $micromamba_release."
  mkdir -p "$(dirname "$file")"
  if on_path curl; then
    curl --fail --silent --show-error --location --retry 2 --output "$file.part" "$url"
  else
    wget --quiet --output-document "$file.part" "$url"
  fi || fail "neither curl nor wget could download $url. $cure"
  if [[ $(sha256sum <"$file.part") != "$micromamba_sha256  -" ]]; then
    rm "$file.part"
    fail "the download from $url has the wrong checksum. $cure"
  fi
  chmod +x "$file.part"
  mv "$file.part" "$file"
}

# Sets `manager` to a program that installs conda packages.
find_package_manager() {
  for manager in micromamba mamba conda; do
    if on_path "$manager"; then return; fi
  done
  manager=$root/.env-micromamba/micromamba
  export MAMBA_ROOT_PREFIX=$root/.env-micromamba
  [[ -x $manager ]] || download_micromamba "$manager"
}

# make_environment FOLDER FILE...: installs the files' packages, unless the folder has just those.
make_environment() {
  local prefix=$root/$1 packages manager log
  shift
  mapfile -t packages < <(cd "$root" && sed -sn '/^dependencies:/,$s/^  - //p' "$@")
  # An environment holds its own path, so a checkout that has moved needs a new one.
  local wanted="$prefix ${packages[*]}" stamp=$prefix/conda-meta/trainmark
  if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then return; fi

  if [[ -e $prefix && ! -d $prefix/conda-meta ]]; then
    fail "$prefix is in the way of the dependencies. Move it, and try again."
  fi
  find_package_manager
  say "Installing the packages of $* into $prefix. This happens once."
  rm -rf "$prefix"
  if ! log=$("$manager" create --yes --prefix "$prefix" --override-channels \
    --channel conda-forge "${packages[@]}" 2>&1); then
    tail -n 20 <<<"$log" >&2
    fail "$manager could not install them. Check the network and the free space, and try again."
  fi
  escape_spaces_for_gcc "$prefix"
  printf '%s\n' "$wanted" >"$stamp"
}

# The compiler's specs files name the environment, and gcc splits them at spaces.
escape_spaces_for_gcc() {
  local prefix=$1 file text
  for file in "$prefix"/lib/gcc/*/*/*specs; do
    [[ $prefix == *' '* && -f $file ]] || continue
    text=$(<"$file")
    rm "$file" # it may be a hard link into the package cache
    printf '%s\n\n' "${text//"$prefix"/"${prefix// /\\ }"}" >"$file"
  done
}

has_toolkit() {
  cmake -S "$root/cmake/has_cuda" -B "$root/.cache/has_cuda" -G Ninja --fresh &>/dev/null
}

has_nvidia_card() {
  local device
  for device in /sys/bus/pci/devices/*; do
    [[ -r $device/vendor && $(<"$device/vendor") == 0x10de ]] || continue
    if [[ $(<"$device/class") == 0x03* ]]; then return; fi
  done
  timeout 30 nvidia-smi -L &>/dev/null # WSL shows no PCI device
}

# requirement NAME: prints that figure of the header which the program itself uses.
requirement() {
  sed -n "s/.* $1 = \([0-9][0-9]*\);.*/\1/p" "$root/gpu_backend/nvidia/requirements.h"
}

# Prints 13 if the driver and every card suit CUDA 13, and otherwise 12, which takes every card.
cuda_for_the_cards() {
  { timeout 30 nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader || true; } \
    2>/dev/null |
    awk -F', ' -v card="$(requirement kTuring)" -v driver="$(requirement kLeastDriverForCuda13)" \
      '$1 + 0 < card / 10 || $2 + 0 < driver { old = 1 } END { print (NR && !old) ? 13 : 12 }'
}

# Prints installed, 12, 13 or none.
choose_cuda() {
  if has_toolkit; then
    echo installed
  elif has_nvidia_card; then
    cuda_for_the_cards
  else
    echo none
  fi
}

cpu_has() { grep -qw "$1" /proc/cpuinfo; }

# Prints what this machine can run, a word on each line.
needs_of_this_machine() {
  if cpu_has avx2; then echo avx2; fi
  if cpu_has avx512f; then echo avx512; fi
  has_nvidia_card || return 0
  echo "cuda-$(choose_cuda)"
  { timeout 30 nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || echo; } |
    sed -E 's/^([0-9]+)\.([0-9])$/card-\1\2/; t; s/.*/any-card/'
}

# Adds the needs on standard input to those that the checkout has met, and prints them all. Machines
# that share a checkout so do not undo each other's builds.
remember_needs() {
  mkdir -p "$root/build"
  cat >>"$root/build/needs"
  sort -u -o "$root/build/needs" "$root/build/needs"
  cat "$root/build/needs"
}

# narrow_the_build NEEDS: sets `cuda`, and adds to `options`, so that no more is built than that.
narrow_the_build() {
  local needs=$1
  if [[ $needs != *avx2* ]]; then
    options+=(-DTRAINMARK_WIDEST_KERNELS=portable)
  elif [[ $needs != *avx512* ]]; then
    options+=(-DTRAINMARK_WIDEST_KERNELS=avx2)
  fi
  # CUDA 12 comes first, and serves every card.
  cuda=$(sed -n '/^cuda-/{s///p;q}' <<<"$needs")
  cuda=${cuda:-none}
  if [[ $cuda != none && $needs != *any-card* ]]; then
    options+=("-DTRAINMARK_CUDA_CARDS=$(sed -n 's/^card-//p' <<<"$needs" | paste -sd,)")
  fi
}

# Makes the environments and puts them on PATH. Sets `options` to what CMake needs to use them.
install_dependencies() {
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "this script is for Linux on x86-64, and this is $(uname -sm). See docs/installing.md."
  local cuda=${TRAINMARK_CUDA:-}
  [[ $cuda =~ ^(|installed|12|13|none)$ ]] ||
    fail "TRAINMARK_CUDA is '$cuda'. Set it to installed, 12, 13 or none, or unset it."

  make_environment .env environments/common.yml environments/linux.yml
  export PATH=$root/.env/bin:$PATH
  unset CPPFLAGS CXXFLAGS LDFLAGS CMAKE_PREFIX_PATH # another active environment's
  options=("-DCMAKE_PREFIX_PATH=$root/.env"
    "-DCMAKE_CXX_COMPILER=$root/.env/bin/x86_64-conda-linux-gnu-g++")

  local needs
  if [[ -n ${only_what_runs_here:-} && -z $cuda ]]; then
    needs=$(needs_of_this_machine | remember_needs)
  else
    needs=$(remember_needs <<<everything)
  fi
  if [[ $needs != *everything* ]]; then
    narrow_the_build "$needs"
  fi
  cuda=${cuda:-$(choose_cuda)}
  case $cuda in
    none)
      say "Building without the GPU backend. To have it, set TRAINMARK_CUDA to 12 or 13."
      options+=(-DTRAINMARK_GPU=OFF)
      ;;
    installed)
      has_toolkit || fail "TRAINMARK_CUDA is 'installed', but no CUDA 12 or 13 with cuDNN 9 was" \
        "found. Set CUDAToolkit_ROOT and CUDNN_ROOT, or set TRAINMARK_CUDA to 12 or 13."
      ;;
    *)
      make_environment ".env-cuda-$cuda" "environments/cuda-$cuda.yml"
      options+=("-DCUDAToolkit_ROOT=$root/.env-cuda-$cuda" "-DCUDNN_ROOT=$root/.env-cuda-$cuda")
      ;;
  esac
}

# install_debian_packages PROGRAM PACKAGE...: installs them if the program is missing.
install_debian_packages() {
  on_path "$1" && return
  shift
  if ((EUID != 0)) || ! on_path apt-get; then
    fail "a tool is missing. On Debian, run: sudo apt-get install $*"
  fi
  say "Installing $*."
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Leaves build/ configured. CMake runs again only if its options or the dependencies have changed.
configure() {
  cd "$root" || exit
  if [[ -n ${TRAINMARK_OWN_BUILD:-} ]]; then
    [[ -f build/build.ninja ]] ||
      fail "TRAINMARK_OWN_BUILD is set, so run 'cmake --preset release' first."
    return
  fi
  local options extra
  install_dependencies
  read -ra extra <<<"${TRAINMARK_CMAKE_OPTIONS:-}"
  options+=("${extra[@]}")
  local wanted stamp=build/setup-options
  wanted="${options[*]} $(<.env/conda-meta/trainmark) ${CUDAToolkit_ROOT:-} ${CUDNN_ROOT:-}"
  if [[ -f $stamp && -f build/build.ninja && $(<"$stamp") == "$wanted" ]]; then return; fi
  rm -f "$stamp"
  cmake --preset release --fresh "${options[@]}" >&2 || fail "CMake failed, as it says above."
  printf '%s\n' "$wanted" >"$stamp"
}

# locked COMMAND...: the nodes of a cluster may share one checkout, and start at the same moment.
locked() {
  local lock
  exec {lock}>"$root/.env-lock" || fail "cannot write to $root. Use a checkout that you own."
  flock "$lock" || true # some network file systems have no locks
  "$@"
  exec {lock}>&-
}

# build TARGET. All it prints goes to standard error.
build() {
  configure
  cmake --build build --target "$1" >&2 || fail "the build failed, as it says above."
}
