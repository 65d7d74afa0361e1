{# Windows whose taps are compiled in. The kernel holds each element's accumulators as an array `c<element>`. #}
{# Inputs:
   wrapped  the reducer with its wrapper
#}

{# Lane `e` of these taps along axis `i`, combined from left to right. #}
#macro fold(taps, i, e)
    #if not taps
        identity()
    #elif taps | length > 1
        combine({{ fold(taps[:-1], i, e) | trim }}, {{ fold(taps[-1:], i, e) | trim }})
    #elif wrapped.tracks_taps
        placed(c{{ taps[0][0] }}[{{ e }}], {{ taps[0][1] }}, p.axes[{{ i }}].offset_unit, p.axes[{{ i }}].offset_mask)
    #else
        c{{ taps[0][0] }}[{{ e }}]
    #endif
#endmacro

{# Lane `e` of one window along axis `i`. Overlapping windows are split at the same elements and folded outward
   from there, so the compiler finds their common prefixes and suffixes (van Herk, Gil and Werman). #}
#macro window(parts, i, e)
    #if parts[0] and parts[1]
        combine({{ fold(parts[0], i, e) | trim }}, {{ fold(parts[1], i, e) | trim }})
    #else
        {{ fold(parts[0] or parts[1], i, e) | trim }}
    #endif
#endmacro
