apiVersion: landfall.dev/v1alpha1
kind: Settings
clusters:
  north:
    paths: [clusters/north]
    state: state/north.yaml
  south:
    paths: [clusters/south]
    state: state/south.yaml
