#!/bin/bash
# Installs the test bed's programs and builds the CPU image, all into .testbed/.
# Needs root on Debian 12, micromamba and the package registries. Run it from the top of the checkout.
set -euo pipefail
bed=$(realpath -m "${CORTIFLOW_TESTBED:-.testbed}")
mkdir -p "$bed/pause"

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -yqq --no-install-recommends mmdebstrap buildah docker.io \
  containerd runc containernetworking-plugins catatonit etcd-server iproute2 openssl prometheus \
  prometheus-pushgateway chromium >"$bed/apt.log"
[ -x "$bed/tools/bin/tofu" ] || micromamba create -qy -p "$bed/tools" -c conda-forge minio-server \
  kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kustomize actionlint \
  opentofu terraform-provider-aws=6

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
