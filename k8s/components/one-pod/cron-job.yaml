apiVersion: batch/v1
kind: CronJob
metadata:
  name: cortiflow
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec: {} # The kustomization copies the Job's.
