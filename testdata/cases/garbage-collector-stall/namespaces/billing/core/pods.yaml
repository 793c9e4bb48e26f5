apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2022-03-09T07:15:00Z"
    name: rotate-ledger-27446835--1-x4k2p
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: rotate-ledger-27446835
      uid: 6f1c0b5e-27d4-4a83-b9e0-000000000000
  spec:
    nodeName: compute-0
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2022-03-09T07:45:00Z"
    name: rotate-ledger-27446865--1-9tqzm
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: rotate-ledger-27446865
      uid: 6f1c0b5e-27d4-4a83-b9e0-000000000001
  spec:
    nodeName: compute-0
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2022-03-09T07:45:00Z"
    name: trim-invoices-27446865--1-bw7fd
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: trim-invoices-27446865
      uid: 6f1c0b5e-27d4-4a83-b9e0-000000000002
  spec:
    nodeName: compute-0
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2022-03-09T08:15:00Z"
    name: rotate-ledger-27446895--1-h5rcn
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: rotate-ledger-27446895
      uid: 6f1c0b5e-27d4-4a83-b9e0-000000000003
  spec:
    nodeName: compute-0
  status:
    phase: Succeeded
kind: PodList
metadata:
  resourceVersion: "90412"
