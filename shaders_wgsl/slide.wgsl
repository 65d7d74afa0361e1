// Boxes and separable weights that slide by one cell along the last two axes, in one pass. A workgroup takes a strip
// of columns and moves down it BLOCK rows a trip:
//   down     each invocation reduces one column in registers, carrying the rows that trips share
//   across   each reduces BLOCK outputs of one row, from workgroup memory
//   store    each writes whole words
{# Inputs:
   taps             the window's height and width, or for weights the most that they may be
   sure             along each axis that has weights, the least; else 0
   bounded          whether to keep each weighted sum between the cells that were read
   block, channels  as in common/strip.wgsl, which takes more
   axes, wrapped    as in common/reduction.wgsl, which takes more
#}
#include "common/reduction.wgsl"
#set reducer = wrapped.reducer
#from "common/weighing.wgsl" import weigher, unpacked with context
#set tall, wide = taps
#set fetched = block, tall - 1
#include "common/strip.wgsl"

struct KernelParams {
#for name in "down", "across"
    #if sure[loop.index0]
    {{ name }}_used: u32,  // a bit for each tap beyond the sure ones
    @align(16) {{ name }}: array<vec4<u32>, {{ (taps[loop.index0] * reducer.weight.words + 3) // 4 }}>,
    #endif
#endfor
    @align(16) strips: Strips,
}

{# `name` reduces windows of `n` cells that lie `apart`. A window is a suffix of one run of `n` cells
   and a prefix of the next (van Herk, Gil and Werman), so nothing is subtracted. #}
#macro slider(name, n, apart)
    #set reach = (n - 1) * apart
fn {{ name }}(c: array<Acc, {{ block + reach }}>) -> array<Acc, BLOCK> {
    #for i in range(block + reach) | reverse if i // apart // n <= (block - 1) // apart // n
        #set last = (i // apart + 1) % n == 0 or i + apart >= block + reach
    let suffix{{ i }} = {{ "c[%d]" % i if last else "combine(c[%d], suffix%d)" % (i, i + apart) }};
    #endfor
    #for i in range(n * apart, block + reach)
    let prefix{{ i }} = {{ "combine(prefix%d, c[%d])" % (i - apart, i) if i // apart % n else "c[%d]" % i }};
    #endfor
    return array(
    #for j in range(block)
        {{ "combine(suffix%d, prefix%d)" % (j, j + reach) if j // apart % n else "suffix%d" % j }},
    #endfor
    );
}
#endmacro

#macro weighted(name, n, sure, apart)
    #set cells = block + (n - 1) * apart
{{ weigher("weigh_" ~ name, block, n, sure, apart) }}
fn {{ name }}(c: array<Acc, {{ cells }}>) -> array<Acc, BLOCK> {
    let weights = array({% for t in range(n) %}{{ unpacked("p.kernel." ~ name ~ "[%d]", t) }}, {% endfor %});
    let sums = weigh_{{ name }}(array({% for j in range(block) %}identity(), {% endfor %}), c, weights, p.kernel.{{ name }}_used);
    #if bounded
    var bounds = no_bounds();
        #for i in range(cells)
    bounds = widened(bounds, c[{{ i }}]);
        #endfor
    return array({% for j in range(block) %}bounded(sums[{{ j }}], bounds), {% endfor %});
    #else
    return sums;
    #endif
}
#endmacro

{{ weighted("down", tall, sure[0], 1) if sure[0] else slider("down", tall, 1) }}
{{ weighted("across", wide, sure[1], channels) if sure[1] else slider("across", wide, channels) }}

fn invoke(group: u32, member: u32) {
    let place = find_place(group, member);
    let column = column_in(i32(place.plane), true, place);
    let first = p.axes[{{ axes | length - 2 }}].reach.start.base;
    let row = member / BLOCKS;
    let block = member % BLOCKS;

#if tall > 1
    var carried = fetch{{ tall - 1 }}(column, first + i32(place.first_row));
#endif
    for (var top = place.first_row; top < place.stop_row; top += BLOCK) {
        let fresh = fetch{{ block }}(column, first + i32(top) + {{ tall - 1 }});
        let cells = array({% for i in range(tall - 1) %}carried[{{ i }}], {% endfor %}{% for i in range(block) %}fresh[{{ i }}], {% endfor %});
#if tall > 1
        carried = array({% for i in range(tall - 1) %}cells[{{ block + i }}], {% endfor %});
#endif
        stage(member, down(cells));
#if wide > 1 or sure[1]
        // Windows that run off the strip read its last block again, and are not stored.
        let windows = across(array(
    #for i in range(block + (wide - 1) * channels)
            staged[min(row, BLOCK - 1u)][min(block + {{ i // block }}u, BLOCKS - 1u)][{{ i % block }}],
    #endfor
        ));
        workgroupBarrier();
        if row < BLOCK { staged[row][block] = windows; }
        workgroupBarrier();
#endif
        store(member, place.origin, top, min(top + BLOCK, place.stop_row));
    }
}
