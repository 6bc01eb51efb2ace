#!/usr/bin/env bash
# Builds the image with buildah, which needs no container engine, and calls the server inside it.
# Run it as root. With --debootstrap the base image is made from Debian's packages instead of pulled.
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
work=$(mktemp -d)
trap 'buildah rm plume-test >/dev/null 2>&1 || true; rm -rf "$work"' EXIT

base=()
if [[ ${1:-} == --debootstrap ]]; then
  if ! buildah inspect plume-base >/dev/null 2>&1; then
    debootstrap --variant=minbase bookworm "$work/base" >/dev/null
    # Where there is no registry there is usually a proxy, whose certificates this machine trusts.
    cp -r --parents /usr/local/share/ca-certificates "$work/base"
    scratch=$(buildah from scratch)
    buildah add --quiet "$scratch" "$work/base" /
    buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$scratch"
    buildah commit --quiet --rm "$scratch" plume-base
  fi
  base=(--build-arg BASE=localhost/plume-base --pull-never)
fi
buildah build --format docker "${base[@]}" -f deploy/Dockerfile -t plume .

buildah from --name plume-test --pull-never localhost/plume
inside() { buildah run plume-test -- "$@"; }
[[ $(inside id -u) != 0 ]]
if inside sh -c 'command -v gcc || command -v cc || command -v python3'; then exit 1; fi

# The test shares this machine's network, so the server keeps to loopback.
buildah copy --quiet plume-test docs/examples/proteins.fasta /
buildah run plume-test -- bash -ec '
  plume-server --model facebook/esm2_t6_8M_UR50D --listen 127.0.0.1:50051 \
    --health-listen 127.0.0.1:50052 --metrics-listen 127.0.0.1:9090 &
  until plume health --server 127.0.0.1:50052 2>/dev/null; do kill -0 $! && sleep 1 || exit 1; done
  plume contacts /proteins.fasta --server 127.0.0.1:50051 --top 1 --png /tmp/maps
  kill $! && wait $!' | tee "$work/pairs"
grep -q $'^ubiquitin\t4\t12\t' "$work/pairs"
echo "The image works."
