apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: e2e-build-x7k2p
    creationTimestamp: "2024-03-05T13:50:00Z"
    deletionTimestamp: "2024-03-05T14:00:00Z"
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Terminating
- apiVersion: v1
  kind: Node
  metadata:
    name: master-0
    creationTimestamp: "2024-03-01T09:00:00Z"
  status:
    conditions:
    - type: Ready
      status: "True"
      lastHeartbeatTime: "2024-03-05T15:00:00Z"
      lastTransitionTime: "2024-03-01T09:01:00Z"
    nodeInfo:
      kubeletVersion: v1.28.6
