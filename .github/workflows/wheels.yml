# Written by `wheelgrid init --github`. The cells are in the matrix file, and change without this.
# Repository variables:
#   WHEELGRID_DEB           the URL of wheelgrid's .deb, with ARCH for amd64 or arm64
#   WHEELGRID_REMOTE_CACHE  optional: an rclone remote, so that nothing is built twice
#   WHEELGRID_INDEX         optional: where nightlies are published
# The secret WHEELGRID_RCLONE_CONF holds an rclone.conf for both. Pull requests get
# WHEELGRID_RCLONE_READ_CONF in its place.
name: wheels

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      only:
        description: One variant, as in accel=cu126; empty for all
      profile:
        description: A profile of the matrix file
      date:
        description: YYYY-MM-DD, for the version of a nightly
      publish:
        description: Publish what it builds
        type: boolean

concurrency:
  group: wheels-${{ github.event_name }}-${{ github.ref }}-${{ inputs.only }}
  cancel-in-progress: true

permissions:
  contents: read

env:
  WHEELGRID_REMOTE_CACHE: ${{ vars.WHEELGRID_REMOTE_CACHE }}
  WHEELGRID_REMOTE_READ_ONLY: ${{ github.event_name == 'pull_request' }}

jobs:
  # Fixes the date, the commit and the locks. No other job reads the repository.
  plan:
    runs-on: ubuntu-24.04
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, submodules: recursive, persist-credentials: false }
      - &micromamba
        uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - &set-up
        name: Set up wheelgrid
        env:
          DEB: ${{ vars.WHEELGRID_DEB }}
          CONF: ${{ secrets[github.event_name == 'pull_request' && 'WHEELGRID_RCLONE_READ_CONF' || 'WHEELGRID_RCLONE_CONF'] }}
        run: |
          if ! command -v wheelgrid; then
            : "${DEB:?set the repository variable WHEELGRID_DEB}"
            curl -fsSL -o "$RUNNER_TEMP/wheelgrid.deb" -- "${DEB//ARCH/$(dpkg --print-architecture)}"
            sudo apt-get update -qq
            sudo apt-get install -y -qq "$RUNNER_TEMP/wheelgrid.deb" qemu-user-static
          fi
          if [ -n "$CONF" ]; then
            (umask 077 && printf '%s\n' "$CONF" >"$RUNNER_TEMP/rclone.conf")
            echo "RCLONE_CONFIG=$RUNNER_TEMP/rclone.conf" >>"$GITHUB_ENV"
            micromamba create -qy -p "$RUNNER_TEMP/rclone" --override-channels -c conda-forge rclone
            echo "$RUNNER_TEMP/rclone/bin" >>"$GITHUB_PATH"
          fi
          echo "WHEELGRID_STORE=$RUNNER_TEMP/store" >>"$GITHUB_ENV"
      - id: plan
        name: Plan
        env:
          FILE: "matrices/wheelgrid.toml"
          PROFILE: ${{ inputs.profile || (github.event_name == 'schedule' || inputs.publish) && 'nightly' || '' }}
          CHANNEL: ${{ (github.event_name == 'schedule' || inputs.publish && !inputs.profile) && 'nightly' || '' }}
          ONLY: ${{ inputs.only }}
          DATE: ${{ inputs.date }}
        run: |
          plan=$(wheelgrid plan --resolve --format github --file "$FILE" ${PROFILE:+"--profile=$PROFILE"} \
            ${CHANNEL:+"--set=release.channel=$CHANNEL"} ${ONLY:+"--only=$ONLY"} ${DATE:+"--date=$DATE"})
          echo "plan=$plan" >>"$GITHUB_OUTPUT"
          wheelgrid artifacts export --to "$RUNNER_TEMP/plan.tar.zst"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ fromJSON(steps.plan.outputs.plan).run }}-plan
          path: ${{ runner.temp }}/plan.tar.zst
          compression-level: 0

  parts:
    name: part ${{ matrix.name }}
    needs: plan
    if: ${{ fromJSON(needs.plan.outputs.plan).parts }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.plan).parts }}
    runs-on: ${{ matrix.runs-on }}
    env: &run-env
      RUN: ${{ fromJSON(needs.plan.outputs.plan).run }}
    steps: &shard-steps
      - *micromamba
      - *set-up
      - uses: actions/download-artifact@v5
        with:
          pattern: ${{ matrix.pieces }}
          path: ${{ runner.temp }}/pieces
      - name: Run the jobs
        env:
          SHARD: ${{ matrix.id }}
        run: |
          wheelgrid artifacts import "$RUNNER_TEMP/pieces"
          exec wheelgrid build --run "$RUN" --shard "$SHARD"
      - name: Export their results
        if: ${{ !cancelled() }}
        env:
          SHARD: ${{ matrix.id }}
        run: wheelgrid artifacts export --run "$RUN" --since "$RUNNER_TEMP/pieces" --to "$RUNNER_TEMP/$SHARD.tar.zst"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: ${{ env.RUN }}-${{ matrix.id }}
          path: ${{ runner.temp }}/${{ matrix.id }}.tar.zst
          compression-level: 0
          overwrite: true

  build:
    name: build ${{ matrix.name }}
    needs: [plan, parts]
    if: ${{ !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.plan).build }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.plan).build }}
    runs-on: ${{ matrix.runs-on }}
    env: *run-env
    steps: *shard-steps

  test:
    name: test ${{ matrix.name }}
    needs: [plan, parts, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.plan).test }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.plan).test }}
    runs-on: ${{ matrix.runs-on }}
    env: *run-env
    steps: *shard-steps

  merge:
    needs: [plan, parts, build, test]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    env: *run-env
    steps:
      - *micromamba
      - *set-up
      - uses: actions/download-artifact@v5
        with:
          pattern: ${{ env.RUN }}-*
          path: ${{ runner.temp }}/pieces
      - name: Join the pieces
        run: |
          wheelgrid artifacts import "$RUNNER_TEMP/pieces"
          wheelgrid report "$RUN" --format markdown >>"$GITHUB_STEP_SUMMARY"
          wheelgrid artifacts export --run "$RUN" --to "$RUNNER_TEMP/run.tar.zst"
      - uses: actions/upload-artifact@v4
        with:
          name: wheelgrid-run
          path: ${{ runner.temp }}/run.tar.zst
          compression-level: 0
          overwrite: true

  publish:
    needs: [plan, parts, build, test, merge]
    if: ${{ !cancelled() && !failure() && needs.merge.result == 'success' && vars.WHEELGRID_INDEX && (github.event_name == 'schedule' || inputs.publish) }}
    concurrency: wheels-publish
    runs-on: ubuntu-24.04
    env: *run-env
    steps:
      - *micromamba
      - *set-up
      - uses: actions/download-artifact@v5
        with:
          name: wheelgrid-run
          path: ${{ runner.temp }}/pieces
      - name: Publish
        env:
          INDEX: ${{ vars.WHEELGRID_INDEX }}
          ONLY: ${{ inputs.only }}
        run: |
          wheelgrid artifacts import "$RUNNER_TEMP/pieces"
          wheelgrid publish "$RUN" --to "$INDEX" ${ONLY:+--allow-partial}
