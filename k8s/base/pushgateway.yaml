apiVersion: apps/v1
kind: Deployment
metadata:
  name: cortiflow-pushgateway
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: cortiflow-pushgateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cortiflow-pushgateway}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: pushgateway
          image: prom/pushgateway:v1.11.1
          # On disk, so that a restart does not forget when each study last succeeded.
          args: [--persistence.file=/data/metrics]
          ports: [{name: metrics, containerPort: 9091}]
          readinessProbe: {httpGet: {path: /-/ready, port: metrics}}
          resources: {requests: {cpu: 20m, memory: 64Mi}, limits: {memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: cortiflow-pushgateway}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cortiflow-pushgateway
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: cortiflow-pushgateway
spec:
  selector: {app.kubernetes.io/name: cortiflow-pushgateway}
  ports: [{name: metrics, port: 9091, targetPort: metrics}]
