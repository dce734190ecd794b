# dev/manual/build.py completes this file and hands it to Zensical. Paths are relative to build/.
site_name: cavity
site_description: A fast belief-propagation engine
docs_dir: manual-pages
site_dir: manual
use_directory_urls: false # So that the pages open from a disk.
strict: true
validation:
  invalid_links: true
  invalid_link_anchors: true

nav:
  - Home: index.md
  - install.md
  - Tutorials:
      - tutorials/diagnosis.md
      - tutorials/stereo.md
      - tutorials/quantum-memory.md
      - tutorials/live-decoding.md
      - tutorials/5g.md
      - tutorials/smoother.md
      - tutorials/random-sat.md
      - tutorials/phase-retrieval.md
  - Discrete models:
      - models.md
      - choosing-a-method.md
      - exact.md
      - likeliest.md
      - marginal-map.md
      - what-if.md
      - cases.md
      - belief-propagation.md
      - approximate.md
      - regions.md
      - bounds.md
      - chains.md
  - Codes:
      - syndrome-decoding.md
      - confidence.md
      - experiments.md
      - streams.md
      - codes.md
      - ldpc.md
      - turbo.md
      - simulation.md
      - thresholds.md
      - gpu.md
  - Continuous models:
      - gaussian.md
      - glm.md
  - Constraints:
      - survey.md
      - generalised-surveys.md
  - With other tools:
      - neighbours.md
      - coming-from.md
      - plots.md
      - clusters.md
  - Reference:
      - command-line.md
      - reference/subcommands.md
      - Python: [] # dev/manual/build.py adds a page for each module.
      - reference/cpp.md
      - formats.md
      - tables.md
      - limits.md
      - glossary.md
  - Benchmarks:
      - Overview: benchmarks.md
      - Loopy BP: benchmarks/belief-propagation.md
      - Exact inference: benchmarks/exact.md
      - The likeliest assignment: benchmarks/likeliest.md
      - Marginal MAP: benchmarks/marginal-map.md
      - Chains: benchmarks/chains.md
      - The default and sampling: benchmarks/approximate.md
      - Regions and bounds: benchmarks/regions.md
      - Syndrome decoding: benchmarks/syndrome-decoding.md
      - Gaps, erasures and learning: benchmarks/confidence.md
      - Streams: benchmarks/streams.md
      - LDPC codes: benchmarks/ldpc.md
      - Turbo codes: benchmarks/turbo.md
      - Simulation: benchmarks/simulation.md
      - GPU: benchmarks/gpu.md
      - Gaussian models: benchmarks/gaussian.md
      - Generalised linear models: benchmarks/glm.md
      - Satisfiability: benchmarks/survey.md
      - Interfaces: benchmarks/interfaces.md
  - The project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

theme:
  variant: classic
  font: false
  features: [content.code.copy, navigation.footer, toc.integrate]
  icon:
    logo: material/graph-outline
  palette:
    primary: blue grey

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../python]
          options:
            extensions: [../dev/manual/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            line_length: 90
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
