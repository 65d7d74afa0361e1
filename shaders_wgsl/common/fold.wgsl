{# Windows whose taps are compiled in. The kernel holds each cell's accumulators as an array `c<cell>`. #}

#macro fold(taps, i, e)
    {%- for cell, tap in taps[1:] %}combine({% endfor %}
    {%- for cell, tap in taps %}
        {%- if rule.tag in ("offset", "route") %}placed(c{{ cell }}[{{ e }}], {{ tap }}, p.axes[{{ i }}].weight, p.axes[{{ i }}].field)
        {%- else %}c{{ cell }}[{{ e }}]{% endif %}{{ ")" if not loop.first }}{{ ", " if not loop.last }}
    {%- else %}identity(){% endfor -%}
#endmacro

{# Lane `e` of one window along axis `i`. Overlapping windows are split at the same cells and folded outward
   from there, so the compiler finds their common prefixes and suffixes (van Herk, Gil and Werman). #}
#macro window(parts, i, e)
    {%- if parts[0] and parts[1] %}combine({{ fold(parts[0], i, e) }}, {{ fold(parts[1], i, e) }})
    {%- else %}{{ fold(parts[0] or parts[1], i, e) }}{% endif -%}
#endmacro
