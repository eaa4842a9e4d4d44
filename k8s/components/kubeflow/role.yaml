# What Argo's executor and Kubeflow's driver and launcher do under a run's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cortiflow
rules:
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kfp-launcher], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [mlpipeline-minio-artifact], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cortiflow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cortiflow}
subjects:
  - {kind: ServiceAccount, name: cortiflow}
