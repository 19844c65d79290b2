version: "2"
run:
  build-tags: [slow]
linters:
  default: standard
  enable: [errorlint, lll, misspell, unconvert]
  settings:
    lll:
      line-length: 110
      tab-width: 4
    misspell:
      ignore-rules: [extint] # the kernel's fred_extint
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
