# docs/ci.md describes these hooks. Manifests are judged together, so they take no file names. They always run, since
# pre-commit does not count a deleted file as changed, and deleting a grant can break an agent.
#
# `language: node` cannot install a package that has a build (pre_commit/languages/node.py). Up to 4.6.0 it takes all
# that `npm pack` prints for a file name. Later versions run `npm install --global` on a git URL, for which npm installs
# no development dependencies, and writes to one folder from two processes.
- id: landfall
  name: landfall
  description: Refuses a commit that brings a manifest which Kubernetes accepts and the node then fails.
  language: script
  entry: scripts/from-source.sh test --render --base HEAD
  pass_filenames: false
  always_run: true
  # At any later stage the change is already in HEAD, and nothing would be new.
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0

- id: landfall-all
  name: landfall, on old findings too
  description: Checks every manifest, whether or not it has changed.
  language: script
  entry: scripts/from-source.sh test --render
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
