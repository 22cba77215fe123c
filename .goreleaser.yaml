# Build everything into dist/, offline: goreleaser release --snapshot --clean
version: 2
project_name: svc

before:
  hooks:
    - packaging/generate.sh dist-files

builds:
  - main: ./cmd/svc
    env: [CGO_ENABLED=0]
    goos: [darwin, linux]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=auto]
    ldflags: ["-s -w -X main.release={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - { src: dist-files/completions/*, dst: completions }
      - { src: dist-files/man/*, dst: man }

nfpms:
  - formats: [deb, rpm]
    maintainer: The svc project
    section: admin
    description: |-
      Scheduled, unattended jobs in a proved sandbox
      svc runs coding agents and scripts on a schedule, each inside a kernel
      sandbox that it first proves to hold. It logs what a job tried, judges
      a run by what it left on disk, and can undo it.
    # daemontools has its own /usr/bin/svc, which its scripts call by that name.
    conflicts: [daemontools]
    recommends: [systemd]
    scripts:
      postinstall: packaging/postinstall.sh
      preremove: packaging/preremove.sh
    contents:
      - { src: packaging/apparmor, dst: /usr/share/svc/apparmor }
      - { src: dist-files/job.schema.json, dst: /usr/share/svc/job.schema.json }
      - { src: dist-files/man/svc.1.gz, dst: /usr/share/man/man1/svc.1.gz }
      - { src: dist-files/man/svc.5.gz, dst: /usr/share/man/man5/svc.5.gz }
      - { src: dist-files/completions/svc.bash, dst: /usr/share/bash-completion/completions/svc }
      - { src: dist-files/completions/svc.fish, dst: /usr/share/fish/vendor_completions.d/svc.fish }
      - { src: dist-files/completions/svc.zsh, dst: /usr/share/zsh/vendor-completions/_svc, packager: deb }
      - { src: dist-files/completions/svc.zsh, dst: /usr/share/zsh/site-functions/_svc, packager: rpm }
      - { src: README.md, dst: /usr/share/doc/svc/README.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/svc/CHANGELOG.md }
      - { src: docs/*.md, dst: /usr/share/doc/svc/docs }

snapshot:
  version_template: "{{incpatch .Version}}-snapshot.{{.ShortCommit}}"

changelog:
  disable: true
