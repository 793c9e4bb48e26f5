# Analyses the cases in /data/cases.txt, a shard in each pod. docs/batch.md has the steps.
apiVersion: batch/v1
kind: Job
metadata:
  name: mustread-shards
spec:
  completionMode: Indexed
  completions: 3 # the N of --shard below
  parallelism: 3
  # A new pod resumes its shard. It waits for the old one to end, since they share a folder.
  backoffLimitPerIndex: 4
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A kill loses only the cases under way, so there is nothing to wait for.
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mustread
          image: localhost/mustread
          imagePullPolicy: IfNotPresent
          workingDir: /data
          args:
            - batch
            - --list=cases.txt
            - --shard=$(JOB_COMPLETION_INDEX)/3
            - --out=shards/$(JOB_COMPLETION_INDEX)
            - --jobs=2
            - --memory=2GiB
            # A corrupt archive is a result, and no retry would mend it.
            - --allow-failed-cases
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: mustread}
        # For the indexes of the cases under way.
        - name: scratch
          emptyDir: {}
