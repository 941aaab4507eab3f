# The mistake: in this cluster, node-exporter already holds the port.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gauge
  namespace: sensors
spec:
  values:
    metricsPort: 9100
