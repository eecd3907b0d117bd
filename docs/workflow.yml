# Copy this to .github/workflows/snowpr.yml. docs/guides/release.md explains it.
name: SnowPR

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: read
  issues: read

concurrency: snowpr

jobs:
  follow:
    # A machine that keeps its disk, with SnowPR and your build tools installed.
    runs-on: self-hosted
    timeout-minutes: 360
    env:
      BENCHMARK: /srv/snowpr
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Update the benchmark's own clone
        run: |
          mkdir -p "$BENCHMARK"
          cd "$BENCHMARK"
          clone=${GITHUB_REPOSITORY#*/}.git
          [ -d "$clone" ] || git clone --bare --no-hardlinks "$GITHUB_WORKSPACE" "$clone"
          git -C "$clone" fetch "$GITHUB_WORKSPACE" "+HEAD:$(git -C "$clone" symbolic-ref HEAD)"
          git -C "$clone" remote set-url origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          [ -f snowpr.toml ] || snowpr init --repo "$clone"

      # First, so that the build drafts again what has rotted.
      - name: Revalidate the newest release
        run: |
          [ -d "$BENCHMARK/.snowpr/releases" ] || exit 0
          echo '```' >>"$GITHUB_STEP_SUMMARY"
          snowpr -C "$BENCHMARK" release revalidate >>"$GITHUB_STEP_SUMMARY" || status=$?
          echo '```' >>"$GITHUB_STEP_SUMMARY"
          exit "${status:-0}"

      - name: Mine what is new, and build drafts
        if: ${{ !cancelled() }}
        env:
          # Used if snowpr.toml has `fetch = true` under [github].
          GH_TOKEN: ${{ github.token }}
        run: snowpr -C "$BENCHMARK" build --limit 20

      - name: Sum up for the reviewers
        if: ${{ !cancelled() }}
        run: snowpr -C "$BENCHMARK" review --summary >>"$GITHUB_STEP_SUMMARY"
