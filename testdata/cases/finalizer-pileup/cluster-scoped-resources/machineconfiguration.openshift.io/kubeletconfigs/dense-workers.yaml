apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  creationTimestamp: "2019-12-03T14:20:15Z"
  finalizers:
  - 99-worker-41c7be02-8f3a-4d19-9a65-e07b52d3c8f4-kubelet
  - 99-worker-41c7be02-8f3a-4d19-9a65-e07b52d3c8f4-kubelet
  - 99-worker-41c7be02-8f3a-4d19-9a65-e07b52d3c8f4-kubelet
  - 99-worker-41c7be02-8f3a-4d19-9a65-e07b52d3c8f4-kubelet
  - 99-worker-41c7be02-8f3a-4d19-9a65-e07b52d3c8f4-kubelet
  generation: 1
  name: dense-workers
spec:
  kubeletConfig:
    maxPods: 310
  machineConfigPoolSelector:
    matchLabels:
      density: high
status:
  conditions:
  - lastTransitionTime: "2019-12-03T14:20:15Z"
    message: Success
    status: "True"
    type: Success
  - lastTransitionTime: "2019-12-03T14:23:40Z"
    message: Success
    status: "True"
    type: Success
  - lastTransitionTime: "2019-12-03T14:41:02Z"
    message: Success
    status: "True"
    type: Success
  - lastTransitionTime: "2019-12-03T14:46:31Z"
    message: Success
    status: "True"
    type: Success
  - lastTransitionTime: "2019-12-03T14:50:15Z"
    message: Success
    status: "True"
    type: Success
