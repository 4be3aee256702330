version: "2"

run:
  build-tags: [manuals, matrix]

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
    # Data flows one way: store, cache, view, operation, command. docs/architecture.md has the diagram.
    # An allowed name that ends in $ is one package, and any other is that package with all below it.
    depguard:
      rules:
        plumbing:
          files: ["**/internal/{account,decode,flight,lease,nofollow,parallel,printable,sidecrc}/*.go", "**/index/*.go", "**/cache/*.go"]
          list-mode: lax
          allow: [github.com/harmount/harmount/internal/flight$, github.com/harmount/harmount/internal/parallel$]
          deny:
            - {pkg: github.com/harmount/harmount, desc: formats and plumbing know nothing of stores or views}
        stores:
          files: ["**/harfs/store/**", "**/internal/openfiles/*.go"]
          list-mode: lax
          allow: [github.com/harmount/harmount/harfs/store, github.com/harmount/harmount/internal]
          deny:
            - {pkg: github.com/harmount/harmount, desc: a store knows nothing of what lies above it}
        seams:
          files: ["**/harfs/{store,view}/*.go"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/bmatcuk/doublestar/v4
            - github.com/hashicorp/golang-lru/v2
            - github.com/harmount/harmount/harfs/store$
            - github.com/harmount/harmount/internal/account$
            - github.com/harmount/harmount/internal/nofollow$
        over-any-view:
          files: ["**/harfs/{access,diff,extract,grep,mount,originals,pack,scan,serve,tarball,text,verify}/**"]
          list-mode: lax
          allow:
            - github.com/harmount/harmount/harfs/access$
            - github.com/harmount/harmount/harfs/grep$
            - github.com/harmount/harmount/harfs/internal/cursor$
            - github.com/harmount/harmount/harfs/mount/internal
            - github.com/harmount/harmount/harfs/pack$
            - github.com/harmount/harmount/harfs/tarball$
            - github.com/harmount/harmount/harfs/verify$
            - github.com/harmount/harmount/harfs/originals$
            - github.com/harmount/harmount/harfs/scan$
            - github.com/harmount/harmount/harfs/store$
            - github.com/harmount/harmount/harfs/view$
          deny:
            - {pkg: github.com/harmount/harmount/harfs, desc: this must work on any view and any store}
            - {pkg: github.com/harmount/harmount/cache, desc: the cache lies below the views}
        archives:
          files: ["**/harfs/*.go", "**/harfs/tree/*.go"]
          deny:
            - {pkg: github.com/harmount/harmount/harfs/store/, desc: a program that reads local archives links no Kerberos}
            - {pkg: github.com/harmount/harmount/harfs/mount, desc: a program that reads local archives links no FUSE}
            - {pkg: github.com/harmount/harmount/harfs/text, desc: the text view lies above the others}
        fuse:
          files: [$all, "!**/harfs/mount/**"]
          deny:
            - {pkg: github.com/hanwen/go-fuse, desc: only harfs/mount speaks FUSE}
