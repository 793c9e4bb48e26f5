---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2019-08-06T00:44:02Z"
  labels:
    node-role.kubernetes.io/worker: ""
  name: worker-2
status:
  conditions:
  - lastTransitionTime: "2019-08-06T00:45:31Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  nodeInfo:
    kubeletVersion: v1.14.0
