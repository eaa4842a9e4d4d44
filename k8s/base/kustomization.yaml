apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-account.yaml
  - pushgateway.yaml
# The compiled pipeline refers to this name, so it gets no hash.
configMapGenerator:
  - name: cortiflow
    options: {disableNameSuffixHash: true}
    literals:
      - CORTIFLOW_DEVICE=cpu
      - CORTIFLOW_PUSHGATEWAY=http://cortiflow-pushgateway:9091
