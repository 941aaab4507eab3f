# For .gitlab-ci.yml. Set the CI/CD variable LANDFALL to the git URL or tarball to install from.
landfall:
  image: node:24-alpine
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - apk add --no-cache git helm kubectl
    - (mkdir /opt/landfall && cd /opt/landfall && npm install --allow-git=root "$LANDFALL")
    - export PATH="/opt/landfall/node_modules/.bin:$PATH"
  script:
    # Only a merged results pipeline has the first variable. Any other runs on the branch, which began at the second.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - git cat-file -e "$base" || git fetch --depth=1 origin "$base"
    # cluster.yaml is from `landfall snapshot`. Leave --state out if you have none, or if landfall.yaml names the states.
    - landfall test --render --base "$base" --state cluster.yaml --fail-on warn --output junit > landfall.xml
  artifacts:
    when: always
    reports:
      junit: landfall.xml
