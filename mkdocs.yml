site_name: keras-water
site_description: Find the water in any picture, from a boat's camera to a satellite scene
strict: true
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/references.py
watch:
  - keras_water

theme:
  name: material
  font: false # the theme would fetch its fonts from a third party
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false # the sources are read, so TensorFlow is never imported
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

nav:
  - index.md
  - install.md
  - Start in ten minutes:
      - start/researcher.md
      - start/engineer.md
      - start/analyst.md
      - start/recipient.md
  - Finding water:
      - photos.md
      - page.md
      - video.md
      - scenes.md
      - sources.md
      - stac.md
      - cubes.md
      - values.md
      - radar.md
      - outputs.md
      - presets.md
      - boards.md
      - signing.md
  - From a mask to an answer:
      - change.md
      - floods.md
      - zones.md
      - shores.md
      - accuracy.md
  - Making models:
      - teaching.md
      - data.md
      - training.md
      - keras.md
      - evaluation.md
      - gradcam.md
      - export.md
      - papers.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/layers.md
      - reference/losses.md
      - performance.md
