apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2021-11-02T13:20:41Z"
  name: workers.ci.forge.example.com
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: forge-operator-service
          namespace: openshift-operators
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1beta1
  group: ci.forge.example.com
  names:
    kind: Worker
    plural: workers
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
  - name: v1beta2
    served: true
    storage: false
