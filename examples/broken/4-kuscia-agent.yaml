# Nothing lets this agent start task pods, so its jobs would show Running for ever.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kuscia
data:
  kuscia.yaml: |
    mode: lite
    domainID: alder
    # `kuscia init` makes the key, and the master gives out the token.
    domainKeyData: ${DOMAIN_KEY_DATA}
    liteDeployToken: ${DEPLOY_TOKEN}
    masterEndpoint: https://kuscia-master.kuscia-master:1080
    runtime: runk
    runk:
      namespace: default
    capacity: { cpu: 4, memory: 4Gi, storage: 100Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kuscia
spec:
  selector:
    matchLabels: { app: kuscia }
  template:
    metadata:
      labels: { app: kuscia }
    spec:
      serviceAccountName: default
      containers:
        - name: kuscia
          image: secretflow/kuscia:1.1.0b0
          command: [kuscia, start, -c, /etc/kuscia/kuscia.yaml]
          volumeMounts: [{ name: config, mountPath: /etc/kuscia }]
      volumes: [{ name: config, configMap: { name: kuscia } }]
