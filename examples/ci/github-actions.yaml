# .github/workflows/landfall.yaml. Replace OWNER/landfall with the repository that you get landfall from, and COMMIT with
# one of its commits or tags.
name: landfall
on: [pull_request, merge_group]
permissions:
  contents: read
jobs:
  landfall:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/landfall@COMMIT
        with:
          # From `landfall snapshot > cluster.yaml`. Leave it out if you have none, or if landfall.yaml names the states.
          state: cluster.yaml
          # Only what the pull request brings counts, so old warnings do not fail it.
          fail-on: warn
