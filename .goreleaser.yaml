version: 2
project_name: naxos

before:
  hooks:
    - go run ./tools/manual build

builds:
  - main: ./cmd/naxos
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X naxos/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - { src: build/man/*, dst: man, strip_parent: true }
      - { src: build/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    description: Drives coding agents until each story of a plan is a tested commit.
    maintainer: The naxos authors
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    contents:
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/naxos.bash, dst: /usr/share/bash-completion/completions/naxos }
      - { src: build/completions/naxos.zsh, dst: /usr/share/zsh/vendor-completions/_naxos }
      - { src: build/completions/naxos.fish, dst: /usr/share/fish/vendor_completions.d/naxos.fish }
      - { src: LICENSE, dst: /usr/share/doc/naxos/copyright }
      - { src: docs, dst: /usr/share/doc/naxos/docs, type: tree }

changelog:
  disable: true
