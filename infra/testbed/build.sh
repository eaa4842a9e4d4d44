#!/bin/bash
# Builds the CPU image and Kubernetes' pause image into .testbed/. Run it after install.sh, from the top of the checkout.
set -euo pipefail
bed=$(realpath -m "${CORTIFLOW_TESTBED:-.testbed}")
mkdir -p "$bed/pause"

images() { buildah --root "$bed/storage" --runroot "$bed/storage-run" --storage-driver overlay "$@"; }
build() { images build --quiet --pull-never --isolation chroot --network host --layers "$@"; }
save() { rm -f "$bed/$2.tar"; images push -q "$1" "docker-archive:$bed/$2.tar:$1"; }

if ! images inspect -t image localhost/base:bookworm >/dev/null 2>&1; then
  mmdebstrap --quiet --variant=apt --include=python3,python3-venv,ca-certificates bookworm "$bed/base.tar"
  container=$(images from scratch)
  images add -q "$container" "$bed/base.tar" /
  images commit -q --rm "$container" localhost/base:bookworm
fi

wheels=()
if [ -d "${PIP_FIND_LINKS:-}" ]; then
  wheels=(--volume "$PIP_FIND_LINKS:/wheels:ro" --build-arg TORCH_CPU_WHEELS=/wheels)
fi
build --secret id=ca,src=/etc/ssl/certs/ca-certificates.crt --build-arg BASE_IMAGE=localhost/base:bookworm \
  "${wheels[@]}" --target cpu --file docker/Dockerfile --tag localhost/cortiflow:test-cpu .
save localhost/cortiflow:test-cpu cortiflow

# Kubernetes needs a pause image; catatonit is static, and -P makes it one.
cp -L /usr/bin/catatonit "$bed/pause/"
printf 'FROM scratch\nCOPY catatonit /pause\nENTRYPOINT ["/pause","-P"]\n' >"$bed/pause/Dockerfile"
build --tag localhost/pause:1 "$bed/pause"
save localhost/pause:1 pause
