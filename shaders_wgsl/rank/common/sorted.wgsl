// The result of a window whose keys are sorted in registers. `count` of them are not missing.
{# Inputs:
   n              the keys of a window
   pick, reducer  as in rank/common/ranking.wgsl
#}
fn from_sorted(keys: array<Key, {{ n }}>, count: u32) -> {{ reducer.sink.wgsl }} {
    var low = keys[0];
#if pick == "mode"
    var run = 1u;
    var longest = 1u;
    #for t in range(1, n)
    run = select(1u, run + 1u, all(keys[{{ t }}] == keys[{{ t - 1 }}]) && {{ t }}u < count);
    low = select(low, keys[{{ t }}], run > longest);
    longest = max(longest, run);
    #endfor
    let high = low;
#else
    var high = keys[0];
    let wanted = places(count);
    #for t in range(1, n)
    low = select(low, keys[{{ t }}], wanted.x == {{ t }}u);
    high = select(high, keys[{{ t }}], wanted.y == {{ t }}u);
    #endfor
#endif
    return result_of(low, high, count);
}
