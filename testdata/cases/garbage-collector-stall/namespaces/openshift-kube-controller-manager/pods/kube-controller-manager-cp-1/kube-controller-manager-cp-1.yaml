apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2022-03-07T23:37:02Z"
  name: kube-controller-manager-cp-1
  namespace: openshift-kube-controller-manager
spec:
  nodeName: cp-1
status:
  containerStatuses:
  - name: kube-controller-manager
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2022-03-07T23:37:11Z"
  phase: Running
