apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2020-04-02T10:09:06Z"
    labels:
      pod-template-hash: 7d9c5b8f64
    name: etcd-quorum-guard-7d9c5b8f64-8rgwk
    namespace: openshift-machine-config-operator
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: etcd-quorum-guard-7d9c5b8f64
  spec:
    nodeSelector:
      node-role.kubernetes.io/master: ""
    tolerations:
    - effect: NoSchedule
      key: node-role.kubernetes.io/master
      operator: Exists
  status:
    conditions:
    - lastTransitionTime: "2020-04-02T10:09:06Z"
      message: '0/5 nodes are available: 1 node(s) didn''t match pod affinity/anti-affinity, 2 node(s) didn''t match node selector, 2 node(s) had taints that the pod didn''t tolerate.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2020-04-02T10:09:06Z"
    labels:
      pod-template-hash: 7d9c5b8f64
    name: etcd-quorum-guard-7d9c5b8f64-n4pdx
    namespace: openshift-machine-config-operator
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: etcd-quorum-guard-7d9c5b8f64
  spec:
    nodeSelector:
      node-role.kubernetes.io/master: ""
    tolerations:
    - effect: NoSchedule
      key: node-role.kubernetes.io/master
      operator: Exists
  status:
    conditions:
    - lastTransitionTime: "2020-04-02T10:09:06Z"
      message: '0/5 nodes are available: 1 node(s) didn''t match pod affinity/anti-affinity, 2 node(s) didn''t match node selector, 2 node(s) had taints that the pod didn''t tolerate.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
kind: PodList
metadata:
  resourceVersion: "90412"
