apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cortiflow
resources:
  - ../../base
components:
  - ../../components/one-pod
images:
  - {name: cortiflow, newName: cortiflow, newTag: 0.1.0-cpu} # Your repository goes in newName.
configMapGenerator:
  - name: cortiflow
    behavior: merge
    literals:
      - CORTIFLOW_STUDY=s3://cortiflow/study.yaml
      - CORTIFLOW_STORE=s3://cortiflow/store
      - CORTIFLOW_OUT=s3://cortiflow/store/results/study
