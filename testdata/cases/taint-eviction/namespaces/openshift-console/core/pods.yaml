apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2020-04-02T10:09:06Z"
    labels:
      pod-template-hash: 58b6d47c9f
    name: console-58b6d47c9f-jt2mh
    namespace: openshift-console
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: console-58b6d47c9f
  spec:
    nodeSelector:
      node-role.kubernetes.io/master: ""
    tolerations:
    - effect: NoSchedule
      key: node-role.kubernetes.io/master
      operator: Exists
    nodeName: cp-0
  status:
    containerStatuses:
    - name: console
      ready: false
      restartCount: 0
      state:
        waiting:
          reason: ContainerCreating
    phase: Pending
kind: PodList
metadata:
  resourceVersion: "90412"
