site_name: photelm
site_description: Simulate, train and measure photonic extreme learning machines
strict: true
use_directory_urls: false # so that the built pages also open from a plain folder

theme:
  name: readthedocs
  highlightjs: false # the build colors the code, so the pages load nothing from elsewhere
  navigation_depth: 2
extra_css: [style.css]

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  shared_options.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/shared_options.py]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            members_order: source
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_", "!^model_config$"]
            show_labels: false
            docstring_section_style: list
            docstring_options: { ignore_init_summary: true }

nav:
  - Start here: index.md
  - Tutorials:
      - tutorials/first_rig.md
      - tutorials/own_data.md
      - tutorials/own_element.md
      - tutorials/to_the_bench.md
      - tutorials/in_a_network.md
  - Train and test: [data.md, input.md, images.md, scores.md, cost.md, python.md]
  - Optics: [rigs.md, light.md, training.md, mirrors.md, fibers.md, design.md, link.md, forecast.md]
  - In the lab: [bench.md, triggers.md, closed-loop.md, twin.md, recordings.md]
  - What was measured: [results.md, measurements.md, papers.md, speed.md]
  - Reference: [reference/functions.md, reference/classes.md, reference/rig.md, reference/modules.md, reference/methods.md, formats.md]
  - The code: [architecture.md, contributing.md]
