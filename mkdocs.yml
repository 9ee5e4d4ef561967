site_name: straddled
site_description: Start, compare and ship autoencoders
site_dir: build/docs
use_directory_urls: false  # so that the pages open from the disk

theme:
  font: false  # the pages load nothing from elsewhere
  features: [content.code.copy, navigation.sections]

nav:
  - index.md
  - Tutorials:
      - tutorials/start.md
      - tutorials/compare.md
      - tutorials/alarms.md
  - Reference:
      - start.md
      - initializers.md
      - compare.md
      - studies.md
      - variants.md
      - data.md
      - columns.md
      - models.md
      - detector.md
      - predict.md
      - series.md
      - hashing.md
      - scale.md
      - team.md
      - python.md
      - api.md
  - Measurements:
      - paper.md
      - leaderboard.md
      - questions.md
      - speed.md

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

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
          paths: [src]
          options:
            docstring_section_style: table
            filters: ["!^_"]
            members_order: alphabetical
            separate_signature: true
            show_bases: false
            show_source: false
