site_name: wgpool
strict: true
use_directory_urls: false
theme: readthedocs
nav:
  - Getting started: index.md
  - Guides:
      - Pooling and gradients: guides/pooling.md
      - Images and volumes: guides/images.md
      - OME-Zarr: guides/ome-zarr.md
      - Filters and morphology: guides/filters.md
      - Time series: guides/series.md
      - xarray: guides/xarray.md
      - Rasters and missing data: guides/rasters.md
      - Whole jobs: guides/jobs.md
      - Your own reduction: guides/reducers.md
      - Your own kernels and buffers: guides/kernels.md
      - Fuzzing: guides/fuzzing.md
      - Jupyter: guides/jupyter.md
  - Semantics: semantics.md
  - Performance: performance.md
  - Limits and faults: limits.md
  - Architecture: architecture.md
  - API reference: reference.md
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # The public functions are made from translators, whose own annotations are not the caller's.
            force_inspection: true
            show_root_heading: true
            inherited_members: true
            show_source: false
            show_bases: false
            show_signature_annotations: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
