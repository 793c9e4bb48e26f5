apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  name: version
status:
  desired:
    version: 4.9.21
  history:
  - completionTime: "2022-03-08T00:41:30Z"
    startedTime: "2022-03-07T23:12:45Z"
    state: Completed
    version: 4.9.21
  - completionTime: "2021-10-12T10:31:00Z"
    startedTime: "2021-10-12T09:58:00Z"
    state: Completed
    version: 4.8.14
