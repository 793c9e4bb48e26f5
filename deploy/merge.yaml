# Joins the shards into /data/results. Apply it once the Job in shards.yaml is complete.
apiVersion: batch/v1
kind: Job
metadata:
  name: mustread-merge
spec:
  backoffLimit: 4
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mustread
          image: localhost/mustread
          imagePullPolicy: IfNotPresent
          workingDir: /data
          args: [merge, shards, --out=results, --allow-failed-cases]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: mustread}
