apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gauge
  namespace: sensors
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/gauge
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
