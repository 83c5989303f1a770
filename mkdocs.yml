site_name: distlib
theme:
  name: material
  font: false
nav:
  - index.md
  - Installation, devices and settings: setup.md
  - Guide: guide.md
  - Atoms, sums and compound laws: atoms.md
  - Fitting: fitting.md
  - Intervals: intervals.md
  - Regression: regression.md
  - Checking a fit: checking.md
  - Families: families.md
  - Vectors and categories: vectors.md
  - Any draw on demand: positions.md
  - Named streams, shuffles and coupled draws: coupling.md
  - Inside your own loops: loops.md
  - Coming from SciPy, NumPy or Commons: migrating.md
  - Gradients in PyTorch and JAX: gradients.md
  - Other libraries: interop.md
  - Worked examples: examples.md
  - Reproducibility: reproducibility.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - Soundness: soundness.md
  - API reference: reference.md
  - Architecture: architecture.md
  - Testing: testing.md
  - Numerics: numerics.md
  - The stream's layout: stream.md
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
            # attrs writes the constructors, so their parameters are in no signature in the source.
            docstring_options: {warn_unknown_params: false}
            show_root_heading: true
            show_source: false
            heading_level: 2
