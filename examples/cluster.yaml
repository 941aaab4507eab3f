# What the cluster already holds. `policies snapshot` prints a real cluster's.
apiVersion: v1
kind: Node
metadata:
  name: kiosk-1
  labels: { kubernetes.io/hostname: kiosk-1, kubernetes.io/os: linux, site: kiosk }
status:
  nodeInfo: { kubeletVersion: 0.3.0-beta.0 } # KubeEdge 0.3 runs every pod on the host network.
---
apiVersion: v1
kind: Node
metadata:
  name: kiln-1
  labels: { kubernetes.io/hostname: kiln-1, kubernetes.io/os: linux, site: kiln, node-role.kubernetes.io/edge: '' }
status:
  nodeInfo: { kubeletVersion: v1.32.10-kubeedge-v1.23.0 }
---
apiVersion: v1
kind: Pod
metadata:
  name: sensor-broker
spec:
  nodeName: kiln-1
  containers:
    - name: broker
      image: eclipse-mosquitto:2
      ports: [{ containerPort: 1883, hostPort: 1883 }]
