name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  wheel:
    strategy:
      matrix:
        # Zig links against glibc 2.17, so that the binary runs on old distributions too.
        include:
          - { os: ubuntu-24.04, flags: --zig }
          - { os: ubuntu-24.04-arm, flags: --zig }
          - { os: macos-15 }
          - { os: macos-15-intel }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v9.0.0
      - run: rustup toolchain install 1.95 --profile minimal && rustup override set 1.95
      - run: uvx --with ziglang==0.15.2 maturin@1.17.3 build ${{ matrix.flags }}
      - name: Run the demo from the wheel
        run: |
          uv tool install --no-index --find-links target/wheels planproof
          test "$(planproof --version)" = "planproof ${GITHUB_REF_NAME#v}"
          planproof demo
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: target/wheels/*.whl
  package:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v9.0.0
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
          path: target/wheels
      - run: sed -i "s|OWNER/planproof|$GITHUB_REPOSITORY|" packaging/dist.toml
      - run: cargo install --locked cargo-dist@0.33.0
      - run: dist build --artifacts all --tag "$GITHUB_REF_NAME"
        working-directory: packaging
      - run: node packaging/npm/pack.mjs
      - run: scripts/try-packages
      - name: Collect the release
        run: |
          mkdir -p release/github release/pypi release/npm
          find packaging/target/distrib -maxdepth 1 -type f -exec cp {} release/github \;
          cp target/wheels/*.whl release/pypi
          cp target/npm/*.tgz release/npm
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release
  publish:
    needs: package
    runs-on: ubuntu-24.04
    # PyPI and npm must know this workflow as a trusted publisher.
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: astral-sh/setup-uv@v9.0.0
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/download-artifact@v8
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes github/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
      - run: uv publish pypi/*
      - name: Publish the platforms' packages, and then the launcher
        run: for package in ./npm/planproof-[a-z]*.tgz ./npm/planproof-[0-9]*.tgz; do npm publish --access public "$package"; done
