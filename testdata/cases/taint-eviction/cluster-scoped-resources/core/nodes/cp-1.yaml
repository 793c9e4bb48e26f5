apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2020-04-02T07:02:10Z"
  labels:
    node-role.kubernetes.io/master: ""
  name: cp-1
spec:
  taints:
  - effect: NoSchedule
    key: node-role.kubernetes.io/master
  - effect: NoExecute
    key: telemetry
    value: "true"
status:
  conditions:
  - lastHeartbeatTime: "2020-04-02T11:19:41Z"
    lastTransitionTime: "2020-04-02T07:04:52Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  nodeInfo:
    kubeletVersion: v1.16.2
