# A stand-in for: policies snapshot --context south
apiVersion: v1
kind: Node
metadata:
  name: south-1
  labels:
    kubernetes.io/hostname: south-1
    node-role.kubernetes.io/edge: ''
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-exporter
  namespace: monitoring
spec:
  selector:
    matchLabels:
      app: node-exporter
  template:
    metadata:
      labels:
        app: node-exporter
    spec:
      containers:
        - name: exporter
          image: registry.example.com/node-exporter:1.9.0
          ports:
            - containerPort: 9100
              hostPort: 9100
