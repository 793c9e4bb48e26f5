apiVersion: batch/v1
items:
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2022-03-09T08:15:00Z"
    name: rotate-ledger-27446895
    namespace: billing
    uid: 6f1c0b5e-27d4-4a83-b9e0-000000000003
  status:
    succeeded: 1
kind: JobList
metadata:
  resourceVersion: "90412"
