# For a Kubeflow that keeps its pipelines as Kubernetes objects. 'make pipelines' writes pipeline.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pipeline.yaml
