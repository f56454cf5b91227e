version: "2"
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
          deny: [{pkg: github.com/sqlbusrt/sqlbusrt/bench}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
