version: "2"

run:
  build-tags: [manuals]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests read better with their helpers unqualified, and may reach across layers.
      - {path: _test\.go, text: "dot-imports|ST1001"}
      - {path: _test\.go, linters: [depguard]}
  settings:
    # Data flows one way: store, cache, archive, view, then mount or command.
    depguard:
      rules:
        index:
          files: ["**/index/*.go"]
          list-mode: strict
          allow: [$gostd, github.com/harmount/harmount/internal/parallel]
        cache:
          files: ["**/cache/*.go"]
          list-mode: strict
          allow: [$gostd, github.com/hashicorp/golang-lru/v2]
        decode:
          files: ["**/internal/decode/*.go"]
          deny:
            - {pkg: github.com/harmount/harmount, desc: a format knows only bytes}
        store:
          files: ["**/harfs/store/**"]
          list-mode: lax
          allow: [github.com/harmount/harmount/harfs/store]
          deny:
            - {pkg: github.com/harmount/harmount/harfs, desc: a store knows nothing of archives or views}
            - {pkg: github.com/harmount/harmount/index, desc: a store knows nothing of archives or views}
            - {pkg: github.com/harmount/harmount/cache, desc: the cache wraps a store}
        view:
          files: ["**/harfs/view/*.go", "**/harfs/store/*.go"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys, github.com/bmatcuk/doublestar/v4, github.com/harmount/harmount/harfs/store$]
        archive:
          files: ["**/harfs/*.go"]
          list-mode: lax
          allow: [github.com/harmount/harmount/harfs/store$, github.com/harmount/harmount/harfs/view$]
          deny:
            - {pkg: github.com/harmount/harmount/harfs/, desc: a program that reads local archives links neither FUSE nor Kerberos}
        over-views:
          files: ["**/harfs/mount/*.go", "**/harfs/text/*.go"]
          list-mode: lax
          allow: [github.com/harmount/harmount/harfs/store$, github.com/harmount/harmount/harfs/view$]
          deny:
            - {pkg: github.com/harmount/harmount/harfs, desc: the mount and the text view know only views}
        fuse:
          files: [$all, "!**/harfs/mount/*.go"]
          deny:
            - {pkg: github.com/hanwen/go-fuse, desc: only harfs/mount speaks FUSE}
