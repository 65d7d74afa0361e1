// Windows that slide by one element, for software adapters, where barriers and loads are what cost. An invocation walks
// down a few columns. It loads each row once, and adds it to all the open windows, which it keeps in registers.
{# Inputs:
   down      the number of the axis that it walks along, or none. The columns lie along the last axis.
   tall      the rows of a window
   wide      its pixels in a row
   block     the pixels of an invocation
   channels  of a pixel
   taps      unless the window is separable: for each of its rows, the columns that count
   sure      if it is separable: the fewest weights that the shader serves along each axis, or 0 for no weights
   bounded   whether results are kept between the elements that the invocation has loaded
   axes, wrapped, writes  as in window/common/reduction.wgsl, which takes more
#}
#set copies_params = true
#include "window/common/reduction.wgsl"
#set reducer = wrapped.reducer
#from "window/common/weighing.wgsl" import as_acc, is_plain, plain, plain_weight, plain_zero, plus, unpacked, weighed, widened with context
#from "window/common/sliding.wgsl" import windows with context
#set last, outputs, masked = axes | length - 1, block * channels, ("skip", "constant")
#set count = (tall * wide if taps else tall + wide) if reducer.weight else 0

// The weights are those of a row and then of a column, or else all of the window's.
struct KernelParams {
    items: u32,
    rows: u32,  // that an invocation stores
    wide: u32,  // these two are the window's own, which may be less than what is compiled in
    tall: u32,
#if count
    @align(16) weights: array<vec4<u32>, {{ (count * reducer.weight.words + 3) // 4 }}>,
#endif
}

#macro element_of_row(i)
c{{ i }}
#endmacro

#macro tap_of(value, t)
    #set tap, side, fewest = (t, "wide", sure[1]) if t < wide else (t - wide, "tall", sure[0])
    #set product = weighed(value, "weight%d" % t) if count and (taps or fewest) else value
    #set chosen = "select(%s, %s, %du < p.kernel.%s)" if is_plain else "select_acc(%s, %s, %du < p.kernel.%s)"
{{ chosen % (plain_zero, product, tap, side) if 0 < fewest <= tap else product -}}
#endmacro

{# Output `j` of one row of a window, whose weights start with number `first`. #}
#macro across(j, columns, first)
    #set sum = namespace(text="")
    #for x in columns
        #set tap = tap_of("c%d" % (j + x * channels), first + x)
        #set sum.text = tap if loop.first else plus(sum.text, tap)
    #endfor
{{ sum.text -}}
#endmacro

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.kernel.items { return; }
    var base = 0;
    var start = 0u;
    var pitch = {{ channels }}u;
    var divisor = as_divisor(p.divisor);
#for i in range(axes | length) | reverse
    let j{{ i }} = rest % p.axes[{{ i }}].items * {{ "%du" % block if i == last else "p.kernel.rows" if i == down else "1u" }};
    rest /= p.axes[{{ i }}].items;
    let pitch{{ i }} = pitch;
    start += j{{ i }} * pitch;
    pitch *= p.axes[{{ i }}].count;
    #if i not in (down, last)
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
        #if axes[i].counted
    divisor = times(divisor, count_elements{{ i }}(j{{ i }}));
        #endif
    #endif
#endfor
#for t in range(count)
    let weight{{ t }} = {{ plain_weight(unpacked("p.kernel.weights[%d]", t)) }};
#endfor
    let left = straight(p.axes[{{ last }}].reach.start, j{{ last }});
    let stored = (p.axes[{{ last }}].count - j{{ last }}) * {{ channels }}u;
#for x in range(block + wide - 1)
    let column{{ x }} = element{{ last }}(left + {{ x }});
#endfor
#for j in range(block)
    let divisor{{ j }} = {{ "times(divisor, count_elements%d(j%d + %du))" % (last, last, j) if axes[last].counted else "divisor" }};
#endfor
    // `open<t>_<j>` has the first `t` rows of the window that ends `tall - t` rows on.
#for t, j in (tall, outputs) | box if t
    var open{{ t }}_{{ j }} = {{ plain_zero }};
#endfor
#if bounded
    var infinity = {{ reducer.work.literal(reducer.work.infinity) }};
    var least = {{ plain("infinity") }};
    var most = {{ plain("negated(infinity)") }};
#endif
    let rows = {{ "1u" if down is none else "min(p.kernel.rows, p.axes[%d].count - j%d)" % (down, down) }};
    for (var row = 0u; row < rows + {{ tall - 1 }}u; row++) {
#if down is none
        let first = base;
#else
        let top = straight(p.axes[{{ down }}].reach.start, j{{ down }} + row);
        let first = base + element{{ down }}(top) * p.axes[{{ down }}].stride;
#endif
        let inside = {{ "is_inside%d(top)" % down if down is not none and axes[down].border in masked else "true" }};
#for x, channel in (block + wide - 1, channels) | box
        let found{{ loop.index0 }} = select_acc(
            outside(), load_run((first + column{{ x }}) * {{ channels }} + {{ channel }}, 0)[0],
            inside{{ " & is_inside%d(left + %d)" % (last, x) if axes[last].border in masked }},
        );
        let c{{ loop.index0 }} = {{ plain("found%d" % loop.index0) }};
    #if bounded
        {{ widened("c%d" % loop.index0) | trim }}
    #endif
#endfor
#if not taps and (sure[1] or is_plain)
    #for j in range(outputs)
        let line{{ j }} = {{ across(j, range(wide), 0) }};
    #endfor
#elif not taps
    #call(j, value) windows(element_of_row, outputs, wide, channels)
        let line{{ j }} = {{ value }};
    #endcall
#endif
#for j in range(outputs)
    #for t in range(tall) | reverse
        #set own = (across(j, taps[t], t * wide) if taps[t] else plain_zero) if taps else tap_of("line%d" % j, wide + t)
        {{ "let sum%d" % j if loop.first else "open%d_%d" % (t + 1, j) }} = {{ plus("open%d_%d" % (t, j), own) if t else own }};
    #endfor
    #set sum = as_acc("sum%d" % j)
        let result{{ j }}_ = {{ "if_near(%s, lower(higher(%s, %s), %s))" % (sum, sum, as_acc("least"), as_acc("most")) if bounded else sum }};
#endfor
        if row < {{ tall - 1 }}u { continue; }
        let at = start{{ " + (row - %du) * pitch%d" % (tall - 1, down) if down is not none }};
        let counted = {{ "count_elements%d(j%d + row - %du)" % (down, down, tall - 1) if down is not none and axes[down].counted else "1u" }};
#for run in range(outputs) | batch(writes[0])
        if {{ run[0] }}u < stored {
            let divisors = array({% for j in run %}times(divisor{{ j // channels }}, counted), {% endfor %});
            store_run(at + {{ run[0] }}u, array({% for j in run %}result{{ j }}_, {% endfor %}), divisors, stored - {{ run[0] }}u);
        }
#endfor
    }
}
