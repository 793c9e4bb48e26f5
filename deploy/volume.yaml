# Holds the cases, their list and the results. Every pod mounts it, so the storage class must offer ReadWriteMany.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mustread
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
