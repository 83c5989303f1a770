site_name: distlib
theme:
  name: material
  font: false
nav:
  - index.md
  - Guide: guide.md
  - Families: families.md
  - Coming from SciPy, NumPy or Commons: migrating.md
  - Other libraries: interop.md
  - Reproducibility: reproducibility.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - Soundness: soundness.md
  - API reference: reference.md
  - Architecture: architecture.md
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            show_root_heading: true
            show_source: false
            heading_level: 2
