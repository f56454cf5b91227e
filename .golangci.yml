version: "2"
run:
  build-tags: [boot]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, intrange, revive, unconvert, unparam, usestdlibvars]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: var-naming
    # Imports run one way: rt <- netio <- the root package <- services <- bench. configs imports nothing of ours.
    depguard:
      rules:
        leaves:
          files: ["**/rt/*.go", "**/configs/*.go", "!$test"]
          deny: [{pkg: github.com/sqlbusrt/sqlbusrt}]
        tuning:
          files: ["**/rt/tuning/*.go", "!$test"]
          deny:
            - pkg: github.com/sqlbusrt/sqlbusrt$
            - pkg: github.com/sqlbusrt/sqlbusrt/configs
            - pkg: github.com/sqlbusrt/sqlbusrt/netio
            - pkg: github.com/sqlbusrt/sqlbusrt/services
        netio:
          files: ["**/netio/**"]
          deny:
            - pkg: github.com/sqlbusrt/sqlbusrt$
            - pkg: github.com/sqlbusrt/sqlbusrt/services
            - pkg: github.com/sqlbusrt/sqlbusrt/bench
        root:
          files: ["${base-path}/*.go", "!$test"]
          deny:
            - pkg: github.com/sqlbusrt/sqlbusrt/services
            - pkg: github.com/sqlbusrt/sqlbusrt/bench
        services:
          files: ["**/services/**"]
          deny: [{pkg: github.com/sqlbusrt/sqlbusrt/bench}, {pkg: github.com/sqlbusrt/sqlbusrt/images}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
