# Cortiflow itself never calls Kubernetes. The kubeflow component grants what Kubeflow's launcher needs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cortiflow
