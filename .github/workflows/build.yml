name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, python: "3.11" }
          - { system: windows-2025, python: "3.12" }
          - { system: macos-15, python: "3.12" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: python tools/dev.py test

  package:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    strategy:
      fail-fast: false
      matrix:
        # A Linux program runs on no system older than the one that built it.
        system: [ubuntu-24.04, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: The tag names the program's version
        run: test "$GITHUB_REF_NAME" = "v$(python -c 'import core; print(core.__version__)')"

      - name: Prepare Linux
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y xvfb fonts-noto-core fonts-noto-cjk
      - name: Prepare Windows
        if: runner.os == 'Windows'
        run: choco install nsis --no-progress -y
      - name: Install the signing service's client if an account is configured
        if: runner.os == 'Windows' && vars.ARTIFACT_SIGNING_ACCOUNT != ''
        shell: pwsh
        run: |
          nuget install Microsoft.ArtifactSigning.Client -Version 1.0.128 -ExcludeVersion -OutputDirectory $env:RUNNER_TEMP
          $dlib = Get-Item "$env:RUNNER_TEMP\Microsoft.ArtifactSigning.Client\bin\x64\Azure.CodeSigning.Dlib.dll"
          Add-Content $env:GITHUB_ENV "ARTIFACT_SIGNING_DLIB=$($dlib.FullName)"
      - name: Prepare the macOS certificate if there is one
        if: runner.os == 'macOS'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          if [ -n "$CERTIFICATE" ]; then
            keychain=$RUNNER_TEMP/signing.keychain-db
            echo "$CERTIFICATE" | base64 --decode > "$RUNNER_TEMP/certificate.p12"
            security create-keychain -p "$PASSWORD" "$keychain"
            security set-keychain-settings -t 7200 "$keychain"
            security unlock-keychain -p "$PASSWORD" "$keychain"
            security import "$RUNNER_TEMP/certificate.p12" -k "$keychain" -P "$PASSWORD" -T /usr/bin/codesign
            security set-key-partition-list -S apple-tool:,apple: -k "$PASSWORD" "$keychain"
            security list-keychains -d user -s "$keychain" login.keychain-db
          fi

      - name: Build
        env:
          ARTIFACT_SIGNING_ENDPOINT: ${{ vars.ARTIFACT_SIGNING_ENDPOINT }}
          ARTIFACT_SIGNING_ACCOUNT: ${{ vars.ARTIFACT_SIGNING_ACCOUNT }}
          ARTIFACT_SIGNING_PROFILE: ${{ vars.ARTIFACT_SIGNING_PROFILE }}
          AZURE_TENANT_ID: ${{ secrets.AZURE_TENANT_ID }}
          AZURE_CLIENT_ID: ${{ secrets.AZURE_CLIENT_ID }}
          AZURE_CLIENT_SECRET: ${{ secrets.AZURE_CLIENT_SECRET }}
          MACOS_SIGNING_IDENTITY: ${{ secrets.MACOS_SIGNING_IDENTITY }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          APPLE_APP_PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
        run: python tools/dev.py build

      # Each package is unpacked as a user would, where the path has a space and Chinese.
      - name: Self-test the Linux archive
        if: runner.os == 'Linux'
        run: |
          mkdir "$RUNNER_TEMP/我的 程序"
          tar -xf dist/*.tar.gz -C "$RUNNER_TEMP/我的 程序"
          xvfb-run -a -s "-screen 0 1600x1000x24" "$RUNNER_TEMP/我的 程序/branchwise/branchwise" --self-test pictures
      - name: Self-test the Windows installer and zip
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $folder = "$env:RUNNER_TEMP\我的 程序"
          Start-Process (Get-Item dist\*-setup.exe) -ArgumentList "/S /D=$folder\installed" -Wait
          $window = Start-Process "$folder\installed\Branchwise.exe" -ArgumentList "--self-test pictures\installed" -Wait -PassThru
          if ($window.ExitCode) { exit $window.ExitCode }
          Expand-Archive (Get-Item dist\*.zip) "$folder\portable"
          & "$folder\portable\branchwise\branchwise-cli.exe" --self-test pictures\portable
      - name: Self-test the macOS disk image
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/我的 程序"
          "$RUNNER_TEMP/我的 程序/Branchwise.app/Contents/MacOS/Branchwise" --self-test pictures

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: pictures-${{ matrix.system }}
          path: pictures
      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.system }}
          path: dist/Branchwise-*

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: package-*
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" Branchwise-* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
