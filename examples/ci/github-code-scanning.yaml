# .github/workflows/landfall.yaml, with remote charts and code scanning. Replace OWNER/landfall and COMMIT.
name: landfall
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  security-events: write
  # A private repository needs this for the upload.
  actions: read
jobs:
  landfall:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/landfall/charts
          key: landfall-charts-${{ github.sha }}
          restore-keys: landfall-charts-
      - uses: OWNER/landfall@COMMIT
        with:
          # Old findings do not fail a push either.
          base: ${{ github.event_name == 'push' && github.event.before || 'auto' }}
          state: cluster.yaml
          fetch: true
          sarif-file: landfall.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('landfall.sarif') != '' }}
        with:
          sarif_file: landfall.sarif
          category: landfall
