// The tables that roi_place.wgsl writes. In a fractional pool, each plane counts as a box.
{# Inputs:
   work  the type of a weight
#}

// A box has a span for each of its bins along each axis: `count` elements from `first` on, or else `count` taps.
// A bin `lacks` elements if it is empty, or if one of its terms is a 0 that is not listed.
struct Span { @align(16) first: u32, count: u32, image: u32, lacks: u32 }
// Tap `t` of span `s` is at `t * spans + s`.
struct Tap { @align({{ 2 * work.size }}) element: u32, weight: {{ work.wgsl }} }

// In the transpose, a box has a cover for each element along each axis: two words, which are the complement of the
// first bin that holds the element, and one more than the last. The weight of cover `c` in bin `b` is at `b * covers +
// c`.
// After the covers comes a row of masks for each 32 boxes: one for each row of each image, and one for each column.
struct Tables { @align(16) spans: u32, box_spans: u32, covers: u32, box_covers: u32, masks: u32 }
