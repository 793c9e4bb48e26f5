apiVersion: v1
items: []
kind: ServiceList
metadata:
  resourceVersion: "90412"
