apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2020-04-02T10:09:06Z"
    labels:
      pod-template-hash: 5fb7c96d84
    name: router-default-5fb7c96d84-c2fng
    namespace: openshift-ingress
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: router-default-5fb7c96d84
  spec:
    nodeSelector:
      node-role.kubernetes.io/worker: ""
  status:
    conditions:
    - lastTransitionTime: "2020-04-02T10:09:06Z"
      message: '0/5 nodes are available: 2 node(s) had taints that the pod didn''t tolerate, 3 node(s) didn''t match node selector.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2020-04-02T10:09:06Z"
    labels:
      pod-template-hash: 5fb7c96d84
    name: router-default-5fb7c96d84-vl5bq
    namespace: openshift-ingress
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: router-default-5fb7c96d84
  spec:
    nodeSelector:
      node-role.kubernetes.io/worker: ""
  status:
    conditions:
    - lastTransitionTime: "2020-04-02T10:09:06Z"
      message: '0/5 nodes are available: 2 node(s) had taints that the pod didn''t tolerate, 3 node(s) didn''t match node selector.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
kind: PodList
metadata:
  resourceVersion: "90412"
