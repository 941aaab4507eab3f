# Host port 1885 is free.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: alarm-broker
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: alarm-broker }
  template:
    metadata:
      labels: { app: alarm-broker }
    spec:
      nodeSelector: { site: kiln }
      containers:
        - name: broker
          image: eclipse-mosquitto:2
          ports:
            - containerPort: 1883
              hostPort: 1885
