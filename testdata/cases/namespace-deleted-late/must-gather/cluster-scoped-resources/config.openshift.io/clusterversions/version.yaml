---
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  creationTimestamp: "2019-08-06T00:41:20Z"
  name: version
spec:
  clusterID: 5d0c7a52-6f0e-4c1b-9b57-3e8a41f2d6c9
status:
  desired:
    version: 4.2.0
