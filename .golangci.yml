version: "2"
linters:
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests of slips are full of them.
      - { path: _test\.go, linters: [misspell], source: 'pased|dependancies|critera|Stroy' }
  settings:
    staticcheck:
      # An error is often several sentences for a user: the cause, and then the fix.
      checks: [all, -ST1000, -ST1005, -QF1008]
    depguard:
      rules:
        processes:
          files: ["!**/internal/proc/**", "!$test", "!**/*test/*.go"]
          deny:
            - { pkg: os/exec, desc: "only internal/proc starts processes" }
        policy:
          files: ["**/internal/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, naxos/internal/plan$, naxos/internal/oid, naxos/internal/money]
          deny:
            - { pkg: os, desc: "policy is pure" }
            - { pkg: time, desc: "policy reads no clock" }
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          list-mode: lax
          allow: [naxos/internal/plain, naxos/internal/textfile]
          deny:
            - { pkg: naxos/, desc: "imports point toward plan" }
        steps:
          files: ["**/internal/step/**", "**/internal/proof/**", "!$test"]
          deny:
            - { pkg: naxos/internal/store, desc: "a step is data in and data out" }
            - { pkg: naxos/internal/engine, desc: "a step is data in and data out" }
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - { pkg: naxos/internal/agent/, desc: "engine imports no adapter" }
            - { pkg: naxos/internal/ask/, desc: "engine imports no adapter" }
            - { pkg: naxos/internal/step/, desc: "engine imports no adapter" }
            - { pkg: naxos/internal/cli, desc: "engine imports no view" }
            - { pkg: naxos/internal/tui, desc: "engine imports no view" }
            - { pkg: naxos/internal/view, desc: "engine imports no view" }
            - { pkg: naxos/internal/web, desc: "engine imports no view" }
formatters:
  enable:
    - gofmt
