// Ranks, medians and modes of small windows: each invocation sorts one window in registers.
{# Inputs:
   offsets    of each tap from the window's corner
   exchanges  the pairs of a sorting network
   pick       as in rank/common/ranking.wgsl, which takes more
#}
#set reads, writes = "direct", (1, true)
#include "rank/common/ranking.wgsl"
#set n = offsets | length

fn invoke(group: u32, member: u32) {
    let output = group * WORKGROUP + member;
    if output >= p.items { return; }
    find_window(output);
#for offset in offsets
    var k{{ loop.index0 }} = key_at({{ offset | join(", ") }});
#endfor
    let count = numbers(0u{% for t in range(n) %} + u32(!is_missing(k{{ t }})){% endfor %});
#for a, b in exchanges
    { let low = lesser(k{{ a }}, k{{ b }}); k{{ b }} = greater(k{{ a }}, k{{ b }}); k{{ a }} = low; }
#endfor

    var low = k0;
#if pick == "mode"
    var run = 1u;
    var longest = 1u;
    #for t in range(1, n)
    run = select(1u, run + 1u, all(k{{ t }} == k{{ t - 1 }}) && {{ t }}u < count);
    low = select(low, k{{ t }}, run > longest);
    longest = max(longest, run);
    #endfor
    let high = low;
#else
    var high = k0;
    let wanted = places(count);
    #for t in range(1, n)
    low = select(low, k{{ t }}, wanted.x == {{ t }}u);
    high = select(high, k{{ t }}, wanted.y == {{ t }}u);
    #endfor
#endif
    store_result(output, low, high, count);
}
