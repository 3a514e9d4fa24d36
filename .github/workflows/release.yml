name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  ci:
    name: CI
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read

  native:
    name: Build and test ${{ matrix.target }}
    strategy:
      matrix:
        include:
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
        with: {version: v4.2.0}
      - run: rustup toolchain install 1.94.0 --profile minimal && rustup default 1.94.0
      - run: pipx install maturin==1.12.6
      # The suite in tests/ needs GNU's programs, and has run in CI.
      - run: cargo test --locked --lib && cargo test --locked --doc
      - run: packaging/build-binary "$TARGET" built
      - name: Try the binary, alone and under Helm
        run: |
          jobsweep=built/$TARGET/jobsweep
          packaging/try-binary "${GITHUB_REF_NAME#v}" "$jobsweep"
          "$jobsweep" plugin install
          packaging/try-with-helm charts-examples/plain-job
          cp -R charts-examples/plain-job chart
          "$jobsweep" fix chart
          "$jobsweep" lint chart charts/jobsweep
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: "built-${{ matrix.target }}", path: built, if-no-files-found: error}

  pack:
    name: Build for Linux, pack and try
    needs: native
    environment: release
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: built-*, merge-multiple: true, path: built}
      - name: Take the signing key, if the repository has one
        if: vars.SIGNING_KEY != ''
        env:
          KEYRING: ${{ secrets.SIGNING_KEYRING_BASE64 }}
          PASSPHRASE: ${{ secrets.SIGNING_PASSPHRASE }}
        run: |
          base64 --decode <<<"$KEYRING" >"$RUNNER_TEMP/keyring"
          printf %s "$PASSPHRASE" >"$RUNNER_TEMP/passphrase"
      - name: Build and try the release
        env:
          SIGNING_KEY: ${{ vars.SIGNING_KEY }}
          SIGNING_KEYRING: ${{ runner.temp }}/keyring
          SIGNING_PASSPHRASE_FILE: ${{ runner.temp }}/passphrase
          SOURCE_URL: ${{ github.server_url }}/${{ github.repository }}
        run: |
          scripts/release built/*
          scripts/install-tools python qemu
          # Ubuntu gives no user namespace to others than root, and the image is tried in a chroot.
          sudo --preserve-env=SIGNING_KEYRING scripts/try-release
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: dist, path: dist, if-no-files-found: error}

  publish:
    name: Publish
    needs: [ci, pack]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # for the release and its files
      packages: write # for the image
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: dist, path: dist}
      - name: Push the image
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all --preserve-digests "oci-archive:dist/jobsweep-$version-oci.tar" \
            "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$version"
      - name: Create the release
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag \
            --notes "What to know before you upgrade: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md"
