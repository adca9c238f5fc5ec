# Copy this to .github/workflows/naxos.yml. docs/github-actions.md says what it needs.
name: naxos

on:
  workflow_dispatch:
    inputs:
      feature:
        description: The feature, whose plan is committed under .nax/features
        required: true

permissions:
  contents: write
  pull-requests: write

# Two jobs for one feature would push rival commits.
concurrency: naxos-${{ inputs.feature }}

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    env:
      FEATURE: ${{ inputs.feature }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # every branch, as the feature's own says what has landed
          persist-credentials: false # agents can read the checkout

      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      # Install whatever else the project's checks need here.
      - name: Install naxos and the agent
        env:
          SOURCE: ${{ vars.NAXOS_SOURCE }}
        run: |
          git clone --depth 1 "$SOURCE" "$RUNNER_TEMP/naxos"
          go -C "$RUNNER_TEMP/naxos" install ./cmd/naxos
          npm install --global @anthropic-ai/claude-code

      - name: Run the feature
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          git config --global user.name 'github-actions[bot]'
          git config --global user.email '41898282+github-actions[bot]@users.noreply.github.com'
          gh auth setup-git
          naxos run -f "$FEATURE" --pr --deadline 5h30m

      - name: Show the report
        if: ${{ !cancelled() }}
        run: naxos report -f "$FEATURE" >>"$GITHUB_STEP_SUMMARY"
