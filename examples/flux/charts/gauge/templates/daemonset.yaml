apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: gauge
          image: registry.example.com/gauge:1.0.0
          ports:
            - containerPort: 8080
              hostPort: {{ .Values.metricsPort }}
