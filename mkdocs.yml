site_name: Uncanny
site_dir: build-docs
hooks: [tools/site_sources.py]

theme:
  name: material
  font: false # The site loads nothing from another host.
  features: [content.code.copy, navigation.tabs, search.highlight]

extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\u200b\-,:!=\[\]()"`/]+'

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that a forge gives the same pages.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Guides:
      - index.md
      - reference/install.md
      - guides/test-in-ci.md
      - guides/will-it-run.md
      - guides/serve-a-language-model.md
      - guides/deploy-to-a-board.md
      - guides/write-a-kernel.md
      - guides/follow-a-tutorial.md
      - guides/other-libraries.md
      - guides/troubleshooting.md
  - Reference:
      - reference/support.md
      - reference/settings.md
      - reference/differences.md
      - Finding faults:
          - reference/report.md
          - reference/rules.md
          - reference/numbers.md
          - reference/checking.md
          - reference/pytest.md
          - reference/profiling.md
      - PyTorch:
          - reference/operators.md
          - reference/fused-operators.md
          - reference/cann-bench.md
          - reference/graph-modes.md
          - reference/random-numbers.md
          - reference/distributed.md
          - reference/sharing.md
          - reference/migration.md
      - Other clients:
          - reference/vllm.md
          - reference/mindspore.md
          - reference/torchserve.md
          - reference/llama-cpp.md
      - Boards and C:
          - reference/offline-inference.md
          - reference/media.md
          - reference/runtime.md
          - reference/single-operators.md
      - Kernels:
          - reference/ascend-c.md
          - reference/ascend-950.md
          - reference/operator-projects.md
          - reference/triton.md
          - reference/pypto.md
          - reference/pto.md
  - Internals:
      - internals/development.md
      - internals/architecture.md
      - internals/adding-an-operator.md
      - Measurements:
          - internals/evidence.md
          - internals/conformance.md
          - internals/speed.md
      - Parts:
          - internals/runtime.md
          - internals/kernels.md
          - internals/graph-engine.md
          - internals/om-format.md
          - internals/kernel-languages.md
          - internals/communication.md
          - internals/checker.md
          - internals/rules.md
      - Clients:
          - internals/clients.md
          - internals/client-changes.md
          - internals/missing-functions.md
  - 中文:
      - zh/index.md
      - zh/test-in-ci.md
      - zh/will-it-run.md
      - zh/serve-a-language-model.md
      - zh/deploy-to-a-board.md
      - zh/write-a-kernel.md
      - zh/follow-a-tutorial.md
      - zh/other-libraries.md
      - zh/troubleshooting.md
