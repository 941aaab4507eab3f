# For .pre-commit-config.yaml. Replace the URL with the repository that you get landfall from, and COMMIT with one of its
# commits or tags.
repos:
  - repo: https://github.com/OWNER/landfall
    rev: COMMIT
    hooks:
      # It runs `landfall test --render --base HEAD`, followed by the args.
      - id: landfall
        # cluster.yaml is from `landfall snapshot`. Leave it out if you have none, or if landfall.yaml names the states.
        args: [--state, cluster.yaml]
