site_name: bayescrowd
site_description: Labels, pay and plans from the answers of crowds and language models
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  # Web fonts would be fetched from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks: [docs/hooks.py]

plugins:
  - search
  - cyclopts
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warnings: false
            filters: ["!^_"]
            extensions: [docs/docstrings.py]
            inherited_members: [label]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start:
      - index.md
      - glossary.md
  - Guides:
      - guides/label.md
      - guides/paid-crowd.md
      - guides/analyze.md
      - guides/judges.md
      - guides/pay.md
      - guides/bonuses.md
      - guides/next-batch.md
      - guides/own-model.md
      - More:
          - guides/kinds.md
          - guides/label-studio.md
          - guides/workflows.md
          - guides/communities.md
          - guides/markets.md
  - Methods:
      - Labels: methods/labels.md
      - Workers: methods/workers.md
      - Gold and estimates: methods/gold.md
      - Judges: methods/judges.md
      - Content: methods/content.md
      - Ratings, pairs and tick boxes: methods/kinds.md
      - Rewards: methods/rewards.md
      - Bonuses: methods/bonuses.md
      - Processes: methods/processes.md
      - The search for a process: methods/search.md
      - Served batches: methods/serving.md
  - Reference:
      - reference/commands.md
      - reference/inputs.md
      - reference/reading-rules.md
      - reference/results.md
      - reference/warnings.md
      - reference/posteriors.md
      - reference/own-models.md
      - reference/batches.md
      - reference/payments.md
      - reference/large-logs.md
      - reference/stored-formats.md
      - reference/datasets.md
      - reference/architecture.md
  - Python API:
      - reference/api/bayescrowd.md
      - reference/api/live.md
      - reference/api/models.md
      - reference/api/estimates.md
      - reference/api/rewards.md
      - reference/api/bonuses.md
      - reference/api/processes.md
      - reference/api/search.md
      - reference/api/payments.md
      - reference/api/community.md
      - reference/api/markets.md
      - reference/api/utilities.md
  - Figures: figures.md
