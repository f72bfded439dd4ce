# Builds the binaries for a tag such as v0.2.0, and attaches them to a draft release.
# Started by hand, it only builds them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu, so that the binary starts with an old C library.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable build --release --locked --target "$TARGET"
      - name: Try the binary
        run: |
          helmroom=$PWD/target/$TARGET/release/helmroom
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            test "$("$helmroom" --version)" = "helmroom ${GITHUB_REF_NAME#v}"
          fi
          git config --global user.name Release
          git config --global user.email release@example.invalid
          "$helmroom" demo "$RUNNER_TEMP/demo" </dev/null
          "$helmroom" -C "$RUNNER_TEMP/demo" doctor
      - name: Pack
        run: |
          name=helmroom-$TARGET
          mkdir -p "dist/$name"
          cp -R "target/$TARGET/release/helmroom" README.md docs/licences "dist/$name"
          tar -C dist -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum helmroom-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes helmroom-*.tar.gz SHA256SUMS
