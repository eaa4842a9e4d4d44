apiVersion: batch/v1
kind: Job
metadata:
  name: cortiflow
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 86400
  ttlSecondsAfterFinished: 604800
  podFailurePolicy:
    rules:
      # Status 2 is wrong input, which another try will not mend. Losing the node costs no try.
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    spec:
      serviceAccountName: cortiflow
      automountServiceAccountToken: false
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cortiflow
          image: cortiflow:0.1.0-cpu
          args: [run, $(CORTIFLOW_STUDY), --store, $(CORTIFLOW_STORE), --out, $(CORTIFLOW_OUT), --device, $(CORTIFLOW_DEVICE)]
          envFrom:
            - configMapRef: {name: cortiflow}
            - secretRef: {name: cortiflow-credentials, optional: true}
          env:
            - name: OMP_NUM_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: aws, mountPath: /home/cortiflow/.aws, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: aws, secret: {secretName: cortiflow-credentials, optional: true}}
