# S3 inside the cluster, for development only. Its keys are those of the secret cortiflow-credentials.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - minio.yaml
configMapGenerator:
  - name: cortiflow
    behavior: merge
    literals:
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_ENDPOINT_URL=http://cortiflow-minio:9000
