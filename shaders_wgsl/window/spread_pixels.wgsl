// The gradient of a global or adaptive pool, where channels are last. An invocation fills a vector of channels in each
// of a stretch of pixels. It reduces the outer axes once for all the pixels in a row that lie in the same windows.
{# Inputs:
   looped               the numbers of the axes that have windows. A stretch lies along the last.
   taps                 the most that a window has along that axis
   axes, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set rank = axes | length
#set x = rank - 2
#set run = writes[0]

struct KernelParams {
    items: u32,
    stretch: u32,  // in pixels
}

fn invoke(group: u32, member: u32) {
    var rest = group * WORKGROUP + member;
    if rest >= p.kernel.items { return; }
    var base = 0;
#for i in range(rank) | reverse
    let j{{ i }} = rest{% if i %} % p.axes[{{ i }}].items{% endif %}{{ " * %du" % run if loop.first else " * p.kernel.stretch" if i == x }};
    rest /= p.axes[{{ i }}].items;
    #if i not in looped
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #elif i < x
    let w{{ i }} = window{{ i }}(j{{ i }});
    #endif
#endfor
    var at = 0u;
#for i in range(rank)
    at = at * p.axes[{{ i }}].count + j{{ i }};
#endfor
    let stop = min(j{{ x }} + p.kernel.stretch, p.axes[{{ x }}].count);
    var pixel = j{{ x }};
    while pixel < stop {
        let w{{ x }} = window{{ x }}(pixel);
#for t in range(taps)
    #for e in range(run)
        var total{{ t }}_{{ e }} = identity();
    #endfor
        if w{{ x }}.first + {{ t }} < w{{ x }}.stop {
            let at{{ x }} = w{{ x }}.first + {{ t }};
    #for i in looped[:-1]
            for (var at{{ i }} = w{{ i }}.first; at{{ i }} < w{{ i }}.stop; at{{ i }}++) {
    #endfor
    #for n in range(run // reads[0])
                let run{{ n }} = load_run(base{% for i in looped %} + at{{ i }} * p.axes[{{ i }}].stride{% endfor %}, {{ n }});
    #endfor
    #for e in range(run)
                var a{{ e }} = run{{ e // reads[0] }}[{{ e % reads[0] }}];
        #for i in looped[:-1]
                a{{ e }} = placed(a{{ e }}, tap{{ i }}(w{{ i }}, at{{ i }}), p.axes[{{ i }}].offset_unit, p.axes[{{ i }}].offset_mask);
        #endfor
                total{{ t }}_{{ e }} = combine(total{{ t }}_{{ e }}, a{{ e }});
    #endfor
            {{ "}" * looped[:-1] | length }}
        }
#endfor
        var w = w{{ x }};
        while pixel < stop && w.first == w{{ x }}.first && w.stop == w{{ x }}.stop {
#for e in range(run)
    #for t in range(taps)
        #set found = "placed(total%d_%d, tap%d(w, w%d.first + %d), p.axes[%d].offset_unit, p.axes[%d].offset_mask)" % (t, e, x, x, t, x, x)
            {{ "a%d = combine(a%d, %s)" % (e, e, found) if t else "var a%d = %s" % (e, found) }};
    #endfor
#endfor
            store_run(at, array({% for e in range(run) %}a{{ e }}, {% endfor %}), array<Divisor, {{ run }}>({{ "as_divisor(p.divisor), " * run }}), {{ run }}u);
            at += p.axes[{{ x + 1 }}].count;
            pixel++;
            w = window{{ x }}(pixel);
        }
    }
}
