site_name: wgpool
strict: true
use_directory_urls: false
theme: readthedocs
nav:
  - Getting started: index.md
  - Gallery: gallery/index.md
  - Work on your data:
      - Pool in a neural network: guides/pooling.md
      - Filter an image: guides/filters.md
      - Label, measure and resample: guides/objects.md
      - Use scikit-image's functions: guides/skimage.md
      - Shrink an image or a volume: guides/images.md
      - Write OME-Zarr: guides/ome-zarr.md
      - Leave out missing data: guides/rasters.md
      - Roll over time series: guides/series.md
      - Keep xarray's labels: guides/xarray.md
      - Run a whole job at once: guides/jobs.md
      - Explore in Jupyter: guides/jupyter.md
  - Write your own:
      - A reduction: guides/reducers.md
      - A kernel: guides/kernels.md
      - Test it, or a GPU: guides/fuzzing.md
  - Look up:
      - What each operation supports: operations.md
      - API reference: reference.md
      - Semantics: semantics.md
      - Limits and faults: limits.md
      - Performance: performance.md
  - Change wgpool:
      - Architecture: architecture.md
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
            filters: ["!^_[^_]", "!^__all__$"]
            show_source: false
            show_bases: false
            show_signature_annotations: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
