# Save this as .github/workflows/event-loop.yml, with the repository that holds uvscope for OWNER.
on:
  push:
    branches: [main] # these runs store the baseline
  pull_request:

jobs:
  event-loop:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - uses: OWNER/uvscope@main
        with:
          name: tests
          command: npm test
      - uses: OWNER/uvscope@main
        with:
          name: server
          command: node server.js
          load: npx autocannon -R 200 -d 10 localhost:$UVSCOPE_PORT
          options: --max-stall 100ms --max-lag-p99 50ms
