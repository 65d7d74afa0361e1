"""The names that `use_kernels` takes."""

# A call must use at least one shader whose name holds its family's text.
FAMILIES = {
    "auto": "",
    "wgsl": "",
    "tuned": "",  # the choice that a large array would get, whatever the size
    "glsl": ".comp",
    "loop": "loop",
    "unrolled": "unrolled",
    "scan": "scan",
    "slide": "slide",
    "packed": "packed",
    "plane": "plane",
    "pad": "pad",
    "route": "route",
    "spread": "spread",
    "taps": "taps",
    "runs": "runs",
    "deviations": "deviations",
    "network": "rank_network",
    "shared": "rank_shared",
    "tile": "rank_tile",
    "search": "rank_search",
    "sort": "rank_sort",
}
