#!/bin/bash
# usage: run.sh COMMAND...   Runs COMMAND beside a Docker engine and a Kubernetes node, with no route out.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
bed=$(realpath "${CORTIFLOW_TESTBED:-.testbed}")
if [ "${1:-}" != --isolated ]; then
  trap 'rm -rf "$bed/docker" "$bed/k8s/containerd"' EXIT  # Unpacked images, 7 GB. The logs stay.
  bash "$here/isolate.sh" bash "$0" --isolated "$@"
  exit
fi
shift

export PATH=$bed/tools/bin:$PATH CORTIFLOW_INSIDE_TESTBED=$bed DOCKER_HOST=unix:///run/docker.sock \
  KUBECONFIG=$bed/k8s/kubeconfig KUBECACHEDIR=$bed/k8s/cache

rm -rf "$bed/docker"
echo "{\"deprecated-key-path\":\"$bed/docker-key.json\"}" >"$bed/daemon.json"
bash "$here/start-kubernetes.sh" "$bed/k8s" "$bed/pause.tar" "$bed/cortiflow.tar"
dockerd --config-file "$bed/daemon.json" --data-root "$bed/docker" -H "$DOCKER_HOST" --bridge=none \
  --iptables=false --ip-forward=false --ip-masq=false --oom-score-adjust=0 >"$bed/dockerd.log" 2>&1 &
for _ in $(seq 100); do docker info >/dev/null 2>&1 && break; sleep .3; done
docker load -q -i "$bed/cortiflow.tar"
"$@"
